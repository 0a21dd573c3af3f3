import type { Review, UntrustedError } from "../app/share/review.ts";
import { PawlError } from "../base/errors.ts";
import type { Context } from "./context.ts";

export function canAsk({ err }: Context): boolean {
  return err.stream.isTTY === true && process.stdin.isTTY === true;
}

/** Freezes a plan. Where that is refused for want of trust and someone is there, it asks them and tries again. */
export async function trusting<T>(context: Context, freeze: () => Promise<T>): Promise<T> {
  try {
    return await freeze();
  } catch (error) {
    if (!(error instanceof PawlError) || error.code !== "UNTRUSTED" || !canAsk(context)) throw error;
    const review: Review = (error as UntrustedError).review;
    await (await import("./review.ts")).askToTrust(context, review);
    return trusting(context, freeze);
  }
}

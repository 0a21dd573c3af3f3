import { PawlError } from "../base/errors.ts";
import type { UntrustedError } from "../library/operations/share/review.ts";
import { type Context, canAsk } from "./context.ts";

/** Freezes a plan. If the plan is untrusted and a person is at the terminal, it asks them and tries again. */
export async function withTrustPrompt<T>(context: Context, freeze: () => Promise<T>): Promise<T> {
  try {
    return await freeze();
  } catch (error) {
    if (!(error instanceof PawlError) || error.code !== "UNTRUSTED" || !canAsk(context)) throw error;
    await (await import("./review.ts")).askToTrust(context, (error as UntrustedError).review);
    return withTrustPrompt(context, freeze);
  }
}

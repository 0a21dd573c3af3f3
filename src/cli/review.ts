import { PawlError } from "../base/errors.ts";
import type { Review } from "../library/operations/share/review.ts";
import { confirm } from "./confirm.ts";
import type { Context } from "./context.ts";
import { planLines } from "./render/plan.ts";
import { bold, dim, type Line, verbatim } from "./text.ts";

export function reviewLines({ plan, hash, untrusted }: Review): Line[] {
  const files = untrusted.flatMap(({ source, files }) =>
    files.flatMap(({ name, text }): Line[] => [
      [bold(name), dim(source ? ` · from ${source}` : "")],
      ...verbatim(text ?? "(values for variables, which are never shown)", dim("│ ")),
      [],
    ]),
  );
  return [...files, ...planLines(plan, hash)];
}

export async function askToTrust(context: Context, review: Review): Promise<void> {
  context.err.print([...reviewLines(review), []]);
  const question = "This is not your own, or has changed, and runs with your permissions. Allow it until it changes?";
  if (!(await confirm(context, question)))
    throw new PawlError("UNTRUSTED", `${review.plan.name} was not allowed to run`);
  await context.app.trust(review);
}

import { createInterface } from "node:readline";
import type { Review } from "../app/share/review.ts";
import { PawlError } from "../base/errors.ts";
import type { Context } from "./context.ts";
import { planLines } from "./render/plan.ts";
import { block, bold, dim, escapeControls, type Line, toned } from "./text.ts";

/** Text that a person is to vouch for. Control sequences are spelled out: dropping one would hide what it encloses. */
function verbatim(text: string): string {
  return escapeControls(text.replaceAll("\r\n", "\n"));
}

export function reviewLines({ plan, hash, untrusted }: Review): Line[] {
  const files = untrusted.flatMap(({ source, files }) =>
    files.flatMap(({ name, text }): Line[] => [
      [bold(name), dim(source ? ` · from ${source}` : "")],
      ...block(verbatim(text ?? "(values for variables, which are never shown)"), dim("│ ")),
      [],
    ]),
  );
  return [...files, ...planLines(plan, hash)];
}

const DIFF_TONES = { "+": "green", "-": "red", "@": "cyan" } as const;

export function diffLines(diff: string): Line[] {
  return block(verbatim(diff)).map(([row]) => {
    const tone = DIFF_TONES[String(row).charAt(0) as keyof typeof DIFF_TONES];
    return [tone ? toned(tone, String(row)) : String(row)];
  });
}

export async function askToTrust({ app, err }: Context, review: Review): Promise<void> {
  err.print([...reviewLines(review), []]);
  err.write("This comes from an added bundle, and runs with your permissions. Allow it until it changes? [y/N] ");
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^y(es)?$/i.test(value.trim())) throw new PawlError("UNTRUSTED", `${review.plan.name} was not allowed to run`);
  await app.trust(review);
}

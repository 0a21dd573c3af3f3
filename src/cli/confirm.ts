import { createInterface } from "node:readline";
import type { Context } from "./context.ts";

/** Asks a yes-or-no question at the terminal. Any answer but yes counts as no, and so does the end of the input. */
export async function confirm({ err }: Context, question: string): Promise<boolean> {
  err.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}

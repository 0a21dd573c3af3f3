import { expect } from "vitest";
import type { Result } from "../support/pawl.ts";

/** SQL, a stack, or an error that Pawl did not expect. */
const RAW =
  /\b(SELECT|INSERT|UPDATE|CREATE|PRAGMA)\b|pawl_[a-z]+|^\s+at .+:\d+|INTERNAL|\bundefined\b|(Type|Syntax)Error/m;

export function expectNothingRaw({ stdout, stderr }: Pick<Result, "stdout" | "stderr">) {
  expect(stdout + stderr).not.toMatch(RAW);
}

/** Checks that a command ended with this exit code and said these things, and gives the last command that it suggests. */
export function explained(result: Result, code: number, ...said: (string | RegExp)[]) {
  expectNothingRaw(result);
  for (const each of said) expect(result.stderr).toMatch(each);
  expect(result.code, result.stderr).toBe(code);
  return Array.from(result.stderr.matchAll(/: (pawl .*)/g)).at(-1)?.[1] as string;
}

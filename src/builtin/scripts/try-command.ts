// Runs $COMMAND, and gives whether it passed and the end of what it printed. With $MUST_PASS, a failure fails the step
// with that text.
import { stripVTControlCharacters } from "node:util";
import { lastOf } from "../../base/markdown.ts";
import type { Trial } from "../support/outputs.ts";
import { exec, StepFailure, step } from "../support/step.ts";

const LOG_KEPT = 20_000;
const CANNOT_START = [126, 127];

step((): Trial => {
  const { COMMAND, MUST_PASS } = process.env;
  const { status, stdout } = exec("sh", ["-e", "-c", `exec 2>&1\n${COMMAND}`]);
  const log = lastOf(stripVTControlCharacters(stdout), LOG_KEPT);
  // No change to the code would get past this.
  if (CANNOT_START.includes(status as number))
    throw new StepFailure(`${log}\nA program in \`${COMMAND}\` cannot start. Install it, or name another command.`);
  if (status !== 0 && MUST_PASS) throw new StepFailure(`${log}\n\`${COMMAND}\` failed. ${MUST_PASS}`);
  return { passed: status === 0, log };
});

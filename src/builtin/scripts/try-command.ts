// Runs $COMMAND, after $SETUP if that is set, and outputs whether it passed and the end of its log. If $MUST_PASS or
// $MUST_FAIL is set, the opposite result fails the step with that variable's text.
import { stripVTControlCharacters } from "node:util";
import { lastOf } from "../../base/markdown.ts";
import type { CommandResult } from "../support/outputs.ts";
import { exec, StepFailure, step } from "../support/step.ts";

const LOG_KEPT = 20_000;
const CANNOT_START = [126, 127];

function run(command: string): CommandResult {
  const { status, stdout } = exec("sh", ["-e", "-c", `exec 2>&1\n${command}`]);
  const log = lastOf(stripVTControlCharacters(stdout), LOG_KEPT);
  // Fail the step, since no change to the code can fix a missing program.
  if (CANNOT_START.includes(status as number))
    throw new StepFailure(`${log}\nA program in \`${command}\` cannot start. Install it, or name another command.`);
  return { passed: status === 0, log };
}

step((): CommandResult => {
  const { SETUP, COMMAND = "", MUST_PASS, MUST_FAIL } = process.env;
  const setup = SETUP && run(SETUP);
  if (setup && !setup.passed) throw new StepFailure(`${setup.log}\nThe setup command failed: ${SETUP}`);
  const { passed, log } = run(COMMAND);
  const why = passed ? MUST_FAIL : MUST_PASS;
  if (why) throw new StepFailure(`${log}\n\`${COMMAND}\` ${passed ? "passed" : "failed"}. ${why}`);
  return { passed, log };
});

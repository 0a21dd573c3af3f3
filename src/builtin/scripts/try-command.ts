// Runs $COMMAND, after $SETUP if that is set, and gives whether it passed and the end of what it printed. With
// $MUST_PASS or $MUST_FAIL, the other result fails the step with that text.
import { stripVTControlCharacters } from "node:util";
import { lastOf } from "../../base/markdown.ts";
import type { CommandResult } from "../support/outputs.ts";
import { exec, StepFailure, step } from "../support/step.ts";

const LOG_KEPT = 20_000;
const CANNOT_START = [126, 127];

function run(command: string): CommandResult {
  const { status, stdout } = exec("sh", ["-e", "-c", `exec 2>&1\n${command}`]);
  const log = lastOf(stripVTControlCharacters(stdout), LOG_KEPT);
  // No change to the code would get past a missing program.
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

// Helpers that turn a script into a step: reading its context, running programs, and reporting its result.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** A failure whose message is meant for the user. */
export class StepFailure extends Error {}

export interface ExecResult {
  status: number | null;
  stdout: string;
  stderr: string;
  isMissing: boolean;
}

export function exec(program: string, args: string[], input = ""): ExecResult {
  const env = {
    ...process.env,
    GIT_TERMINAL_PROMPT: "0",
    GH_PROMPT_DISABLED: "1",
    GH_FORCE_TTY: undefined,
    CLICOLOR_FORCE: undefined,
  };
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    input,
    env,
    encoding: "utf8",
    maxBuffer: 2 ** 29,
  });
  const isMissing = (error as NodeJS.ErrnoException | undefined)?.code === "ENOENT";
  return { status, stdout: stdout ?? "", stderr: (stderr || error?.message || "").trim(), isMissing };
}

export interface Context<Params> {
  params: Params;
  /** The output of a step that is among this one's `inputs`. */
  outputOf<Output>(step: string): Output;
}

/** Runs `body`, and prints its return value as the step's result. */
export function step<Params>(body: (context: Context<Params>) => unknown): void {
  const { params, inputs } = JSON.parse(readFileSync(process.env.PAWL_CONTEXT as string, "utf8"));
  const outputOf = <Output>(id: string): Output => {
    const reference = `steps.${id}.output`;
    if (Object.hasOwn(inputs, reference)) return inputs[reference];
    throw new StepFailure(`This script needs ${reference} among the step's \`inputs\`.`);
  };
  try {
    const result = body({ params, outputOf });
    console.log(typeof result === "string" ? result : JSON.stringify(result));
  } catch (error) {
    if (!(error instanceof StepFailure)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}

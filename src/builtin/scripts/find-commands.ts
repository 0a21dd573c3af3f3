// Outputs the project's check and setup commands, from the params or else as detected from its files.
import { detectCommands } from "../support/commands.ts";
import type { Commands } from "../support/outputs.ts";
import { StepFailure, step } from "../support/step.ts";

/** The gates run a command in a nested shell, where the status of a pipeline is that of its last part. */
const ENDS_IN_FILTER = /(?<!\|)\|\s*(tee|tail|head|cat)\b/;

function refusePipe(param: string, command = ""): void {
  const [, filter] = ENDS_IN_FILTER.exec(command) ?? [];
  if (!filter) return;
  throw new StepFailure(
    `--${param} is piped to ${filter}, which would hide its failure. Start a new run without the pipe, since Pawl keeps the output.`,
  );
}

step<Partial<Commands>>(({ params }): Commands => {
  refusePipe("check", params.check);
  refusePipe("setup", params.setup);
  const found = params.check !== undefined && params.setup !== undefined ? {} : detectCommands(".");
  const { check = found.check, setup = found.setup ?? "" } = params;
  if (check !== undefined) return { check, setup };
  throw new StepFailure("No file here says how this project is tested. Start a new run with --check '<command>'.");
});

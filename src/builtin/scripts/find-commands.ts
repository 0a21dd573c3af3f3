// Outputs the project's check and setup commands, from the params or else as detected from its files.
import { detectCommands } from "../support/commands.ts";
import type { Commands } from "../support/outputs.ts";
import { StepFailure, step } from "../support/step.ts";

step<Partial<Commands>>(({ params }): Commands => {
  const found = params.check !== undefined && params.setup !== undefined ? {} : detectCommands(".");
  const { check = found.check, setup = found.setup ?? "" } = params;
  if (check !== undefined) return { check, setup };
  throw new StepFailure("No file here says how this project is tested. Start a new run with --check '<command>'.");
});

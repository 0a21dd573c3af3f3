import { type Command, InvalidArgumentError } from "commander";

export const RUN = "any unique prefix of a run's id";
export const LATEST = `${RUN} (default: this project's latest)`;
export const WORKFLOW = "a Markdown file, a name in .pawl/workflows, or a ref such as tasks/nightly";
export const STEP = "a step id, or a path such as build/test into a child run";
export const ENGINE = "the engine for units that name none";
export const DETACH = "drive the run in the background, and print its id";
export const JSON_OPTION = ["--json", "print one JSON value"] as const;

/** Declares a command, with its one-line summary and examples. */
export type Declare = (name: string, summary: string, ...examples: string[]) => Command;
/** Keeps the exit code that a command resolves to. */
export type Finish = (code: Promise<number>) => Promise<void>;

export function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number above 0.");
}

export function positiveNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be a number above 0.");
}

/** Collects the values of an option that may be given several times. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

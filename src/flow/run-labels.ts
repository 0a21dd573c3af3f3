import type { Run } from "../kernel/index.ts";
import { FLOW } from "./input.ts";

/** The labels of every run of a plan. */
export type Labels = {
  name: string;
  folder: string;
  /** True for a branch that is named after the run. */
  branch?: string | true;
  /** Some of the run's work is mocked. */
  mocked?: true;
};

/**
 * Whether the run's input names a frozen plan. A run started by `markdown()` has its own workflow name, so a label
 * marks it.
 */
export function runsPlan({ workflow, labels }: Run): boolean {
  return workflow === FLOW || labels.plan === true;
}

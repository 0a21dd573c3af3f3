import type { Run } from "../kernel/index.ts";
import { FLOW } from "./input.ts";

/** What every run of a plan is labelled with. */
export type Labels = {
  name: string;
  folder: string;
  /** True for a branch that is named after the run. */
  branch?: string | true;
  /** Mocks stand in for some of its work. */
  mocked?: true;
};

/** Whether its input names a frozen plan. What `markdown()` starts has a name of its own, and says so in a label. */
export function runsPlan({ workflow, labels }: Run): boolean {
  return workflow === FLOW || labels.plan === true;
}

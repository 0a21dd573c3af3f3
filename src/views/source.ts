import type { FlowInput } from "../flow/input.ts";
import type { KernelReader, RunFilter } from "../kernel/index.ts";
import type { Plan } from "../plan/plan.ts";

/** The database and folders that views read from. */
export interface RunSource {
  readonly kernel: KernelReader;
  readonly cwd: string;
  /** Which runs belong to the caller's project. */
  readonly scope: RunFilter["scope"];
  /** Holds a folder of logs and other files for each run. */
  readonly runsFolder: string;
  input(id: string): Promise<FlowInput>;
  /** Returns undefined for a workflow in code, and for a scheduled run whose task did not load. */
  planIfAny(id: string): Promise<Plan | undefined>;
}

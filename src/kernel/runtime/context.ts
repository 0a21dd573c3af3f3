import type { Clock } from "../../base/clock.ts";
import type { Observer } from "../observer.ts";
import type { Claimant } from "../state/run.ts";
import type { Values } from "../state/values.ts";
import type { Store } from "../store/store.ts";
import type { Workflow } from "../workflow.ts";
import type { Slots } from "./slots.ts";

/** The state that all runs of one kernel share. */
export interface KernelContext {
  store: Store;
  clock: Clock;
  claimant: Claimant;
  values: Values;
  slots: Slots;
  /** The registered workflows, by `workflowKey`. */
  workflows: Map<string, Workflow>;
  /**
   * The runs that this process is executing, by id. Each value is only compared, to tell two executions of a run apart.
   */
  executions: Map<string, object>;
  observer?: Observer;
}

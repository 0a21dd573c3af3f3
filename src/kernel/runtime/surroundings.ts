import type { Clock } from "../../base/clock.ts";
import type { Observer } from "../observer.ts";
import type { Claimant } from "../state/run.ts";
import type { Values } from "../state/values.ts";
import type { Store } from "../store/store.ts";
import type { Workflow } from "../workflow.ts";
import type { Execution } from "./execution.ts";
import type { Slots } from "./slots.ts";

/** What all the runs of one kernel share. */
export interface Surroundings {
  store: Store;
  clock: Clock;
  claimant: Claimant;
  values: Values;
  slots: Slots;
  /** By `kindOf`. */
  workflows: Map<string, Workflow>;
  /** By the id of the run. */
  executions: Map<string, Execution>;
  observer?: Observer;
}

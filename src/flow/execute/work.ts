import type { RetryPolicy } from "../../kernel/index.ts";
import type { EngineChoice, Schema } from "../../plan/plan.ts";
import type { Assigned, Outcome, Situation, UnitContext, UnitControl, UnitRequest, Units } from "../../process/unit.ts";
import type { Comparison } from "../../workspace/types.ts";
import type { Lane } from "../job.ts";
import type { UnitId } from "../names.ts";
import type { Recording } from "../record/record.ts";
import type { Consultation } from "./consult.ts";

/** What an engine is asked for: a unit's result or, with `rubric`, a judge's verdict on `context.output`. */
export interface Task extends Situation {
  instructions: string;
  output?: Schema;
  rubric?: string;
  passed?: string;
  timeoutMs?: number;
}

/** Something for a process or a model to do, as one kernel step. Without a role it is a unit, and counts against `max_units`. */
export interface Work<Result> extends Pick<UnitId, "role" | "pass">, Pick<Recording, "match" | "onCopy"> {
  key: unknown;
  engine?: EngineChoice;
  /** The task for the driver, which has no process to perform it. */
  task?: Task;
  /** For a judge, returns the diffs that it is shown, or null outside git. */
  changes?(): Promise<Comparison[] | null>;
  /** Set for a prompt, whose agent may need a person. */
  consultation?: Consultation;
  context: UnitContext;
  env: Record<string, string>;
  retryPolicy: RetryPolicy;
  /** Makes one attempt. For work on an engine, the request names the engine of this attempt. */
  perform(units: Units, request: UnitRequest & Assigned, control: UnitControl): Promise<Outcome<Result>>;
}

export function idOf({ id }: Lane, { role, pass }: Pick<UnitId, "role" | "pass">): UnitId {
  return role === undefined ? id : { ...id, role, pass };
}

// A durable function has no plan and writes no notes, so its steps are known from the kernel's events alone.
import type { Json } from "../../base/json.ts";
import type { Note } from "../../flow/notes.ts";
import type { StepView } from "../types.ts";
import { type News, type Step, type StepEvent, StepState } from "./step-state.ts";
import { timeView } from "./summary.ts";

/** As many as a Markdown workflow can have. */
const RECENT = 256;

/** All that remains to know of a step that has completed. A run may have a million. */
class CompletedStep implements Step {
  readonly id: string;
  readonly outputSeq: number;
  readonly output: Json | undefined;
  readonly #startedAt: number;
  readonly #endedAt: number;

  constructor({ name, seq, at }: StepEvent, startedAt: number, output: Json | undefined) {
    this.id = name;
    this.outputSeq = seq;
    this.output = output;
    this.#startedAt = startedAt;
    this.#endedAt = at;
  }

  view(): StepView {
    const [startedAt, endedAt] = [timeView(this.#startedAt), timeView(this.#endedAt)];
    return { id: this.id, status: "completed", output: null, startedAt, endedAt };
  }
}

function endOf(event: StepEvent): Note | undefined {
  if (event.type !== "step.failed") return undefined;
  const { error } = event.data;
  const status = error.blocked ? "blocked" : "failed";
  return { type: "ended", step: event.name, status, error, final: false, sound: false };
}

/** Folds the events of a run in code into its steps. */
export class CodeSteps {
  leftOut = 0;
  readonly #steps: Map<string, Step>;
  readonly #mayLeaveOut: (step: string) => boolean;
  /** Of the completed steps that may be left out, those that are not yet, oldest first. */
  readonly #recent: string[] = [];

  constructor(steps: Map<string, Step>, mayLeaveOut: (step: string) => boolean) {
    this.#steps = steps;
    this.#mayLeaveOut = mayLeaveOut;
  }

  apply(event: StepEvent, output: Json | undefined): News | undefined {
    const { name: step } = event;
    const known = this.#steps.get(step);
    const state = known instanceof StepState ? known : undefined;
    if (event.type === "step.completed") return this.#complete(event, state?.goingSince ?? event.at, output);
    const open = state ?? new StepState(step);
    this.#steps.set(step, open);
    const started = open.goingSince === undefined ? open.applyNote({ type: "started", step }, event) : undefined;
    const news = open.applyEvent(event, { step });
    const end = endOf(event);
    return end ? open.applyNote(end, event) : (news ?? started);
  }

  #complete(event: StepEvent, startedAt: number, output: Json | undefined): News {
    this.#steps.set(event.name, new CompletedStep(event, startedAt, output));
    if (this.#mayLeaveOut(event.name) && this.#recent.push(event.name) > RECENT) {
      this.#steps.delete(this.#recent.shift() as string);
      this.leftOut++;
    }
    return { type: "step-ended", status: "completed", ms: event.at - startedAt };
  }
}

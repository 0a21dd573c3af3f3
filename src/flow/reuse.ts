import type { Plan, Step } from "../plan/plan.ts";
import type { Reuse } from "./notes.ts";
import type { Past } from "./past.ts";
import type { Scope } from "./scope.ts";
import { gateSignature, stepSignature } from "./signature.ts";

/**
 * What one step of a rerun may copy. Steps share files, so nothing is copied into a step that waits for one which was
 * edited or has run again. Otherwise each unit is copied if its name and hash are the same.
 */
export class StepReuse {
  /** Undefined when nothing may be copied. */
  past: Past | undefined;
  readonly edited: boolean;
  readonly gateEdited: boolean;
  copied = 0;
  ran = 0;
  readonly #step: Step;
  readonly #wasSkipped: boolean;
  #forced: string | undefined;

  /** `reachedBy` is a step that this one waits for, and that an edit reaches. */
  constructor({ plan, input }: Scope, past: Past, step: Step, reachedBy: string | undefined) {
    const before = past.plan.steps.find(({ id }) => id === step.id);
    this.#step = step;
    this.#wasSkipped = past.skipped.has(step.id);
    this.edited = !before || stepSignature(before, past.plan) !== stepSignature(step, plan);
    this.gateEdited = !before || gateOf(before, past.plan) !== gateOf(step, plan);
    if (input.past?.from === step.id) this.#forced = "named by --from";
    else if (reachedBy !== undefined) this.#forced = `waits for ${reachedBy}`;
    else if (!before) this.#forced = "is new";
    else if (step.if) this.#forced = `has if: ${step.if}`;
    else if (step.kind === "signal") this.#forced = "a signal is never reused";
    else if (waitsFor(before, past.plan) !== waitsFor(step, plan)) this.#forced = "the steps before it have changed";
    this.past = this.#forced === undefined ? past : undefined;
  }

  /** The step is about to run. */
  enter(): void {
    if (this.#wasSkipped) this.#force("was skipped before");
  }

  skip(): void {
    if (!this.#wasSkipped) this.#force("is skipped now");
  }

  #force(why: string): void {
    this.#forced ??= why;
    this.past = undefined;
  }

  /** Whether those who wait for this step must run again. A signal leaves the files alone, and its payload is hashed. */
  get reaches(): boolean {
    const signalOnly = this.#forced === "a signal is never reused";
    return this.edited || this.ran > 0 || (this.#forced !== undefined && !signalOnly);
  }

  describe(): Reuse {
    if (this.#forced !== undefined) return { action: "run", why: this.#forced };
    const unfinished = this.past?.sound.has(this.#step.id)
      ? "its inputs have changed, or something in it runs again"
      : "did not succeed before";
    const why = this.edited ? "was edited" : unfinished;
    if (this.ran === 0)
      return { action: "reuse", why: this.edited ? "the edit reaches none of its units" : "is unchanged" };
    return this.copied === 0 ? { action: "run", why } : { action: "partly", why: `${why}; ${this.copied} reused` };
  }
}

function gateOf(step: Step, plan: Plan): string | undefined {
  return "gate" in step && step.gate ? gateSignature(step.gate, plan) : undefined;
}

function waitsFor(step: Step, { steps }: Plan): string {
  const above = steps.slice(0, steps.indexOf(step)).filter((each) => !each.if);
  return (step.after ?? above.map(({ id }) => id)).toSorted().join();
}

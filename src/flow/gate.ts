import { fingerprint, type Json } from "../base/json.ts";
import { toFailure, WorkflowError } from "../kernel/index.ts";
import { findFault, type Subject } from "./checks.ts";
import { stopUntilResumed } from "./chore.ts";
import { copy } from "./dispatch.ts";
import { missedSchema } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import type { Rest } from "./rest.ts";
import { gateSignature } from "./signature.ts";

/** The tries of one result at one gate. */
export class Tries {
  readonly #job: Job;
  readonly #subject: Subject;
  readonly #first: Lane;
  readonly #name: string;
  readonly #hash: string;
  readonly #grant: number;
  #limit: number;
  #number = 1;
  #feedback: string | undefined;

  /** `key` is all that the first try's result depends on. */
  constructor(job: Job, lane: Lane, subject: Subject, key: unknown) {
    const { gate, schema } = subject;
    this.#job = job;
    this.#subject = subject;
    this.#first = lane;
    this.#name = formatName(lane.name);
    this.#hash = fingerprint([key, schema, gate && gateSignature(gate, job.scope.plan)]);
    this.#grant = gate?.maxLoops ?? 1;
    this.#limit = this.#grant;
  }

  /** The lane of the present try. */
  get lane(): Lane {
    const first = this.#first;
    if (this.#number === 1) return { ...first, mayCopy: first.mayCopy && this.#firstTryStands() };
    return { ...first, name: { ...first.name, try: this.#number }, feedback: this.#feedback, mayCopy: false };
  }

  /** In a rerun: the result that this same gate accepted before, if there is one. */
  async copyAccepted(): Promise<{ value: Json } | undefined> {
    return this.#subject.gate?.human ? undefined : this.#copy();
  }

  /** The present try's result. What a person approved before is not made again, but the approval is asked for anew. */
  async produce(make: (lane: Lane) => Promise<Json>): Promise<Json> {
    if (this.#number > 1) return make(this.lane);
    const landed = this.#first.worktree?.landed;
    if (landed) return copy(this.#job, this.#first, { key: this.#hash }, async () => landed.result);
    const copied = this.#subject.gate?.human && (await this.#copy());
    return copied ? copied.value : make(this.lane);
  }

  async #copy(): Promise<{ value: Json } | undefined> {
    const kept = this.#first.mayCopy && this.#job.reuse?.past?.accepted(this.#name, this.#hash);
    if (!kept) return undefined;
    const value = await copy(this.#job, this.#first, { key: this.#hash }, kept);
    this.remember(value);
    return { value };
  }

  /** Lets a later rerun copy this accepted result. */
  remember(result: Json): void {
    this.#job.tellOnce(`accepted ${this.#name}`, { type: "accepted", lane: this.#name, hash: this.#hash }, result);
  }

  /** A unit that missed its schema failed the gate's first check. True means that another try follows. */
  absorbs(error: unknown): boolean {
    if (this.#number >= this.#limit || !missedSchema(error)) return false;
    this.#reject(toFailure(error).message, 1, true);
    return true;
  }

  /** False means that another try follows. With none left it throws, and a resume first checks the kept result again. */
  async accepts(result: Json, rest?: Rest): Promise<boolean> {
    for (let look = 1, resumed = false; ; look++) {
      const found = await findFault(this.#job, { ...this.lane, rest }, this.#subject, result, look);
      if (found === undefined) return true;
      if (found === "void") continue;
      const fault = found.feedback;
      if (resumed) this.#limit += this.#grant;
      // The rework that a person asks for has all of the gate's tries.
      if (found.byPerson) this.#limit = this.#number + this.#grant;
      const again = this.#number < this.#limit;
      const error = rejection(fault, this.#number);
      this.#reject(fault, look, again);
      if (again) return false;
      await stopUntilResumed(this.#job, this.lane, "rejected", error);
      resumed = true;
    }
  }

  #reject(feedback: string, look: number, again: boolean): void {
    const { index, label: item } = this.#first.item ?? {};
    const note = { type: "rejected", lane: this.#name, index, item, try: this.#number, feedback, again } as const;
    this.#job.tellOnce(`rejected ${this.#name} ${this.#number} ${look}`, note);
    if (!again) return;
    this.#feedback = feedback;
    this.#number++;
  }

  // A first try that was rejected is a failure, unless the gate has changed since.
  #firstTryStands(): boolean {
    const { reuse } = this.#job;
    if (this.#subject.judgeIsNew) return false;
    return !reuse?.past?.rejected.has(this.#name) || reuse.gateEdited;
  }
}

function rejection(fault: string, tries: number): WorkflowError {
  const [first = "", ...more] = fault.split("\n");
  const message = `The gate rejected the result after ${tries === 1 ? "1 try" : `${tries} tries`}: ${first}`;
  return new WorkflowError(message, { code: "GATE_REJECTED", details: { tail: more.slice(-40).join("\n") } });
}

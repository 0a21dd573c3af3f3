import type { Json } from "../../base/json.ts";
import { toFailure, WorkflowError } from "../../kernel/index.ts";
import type { Comparison } from "../../workspace/types.ts";
import { missedSchema } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import type { Rest } from "../limits/rest.ts";
import { releaseVerdict } from "../limits/verdicts.ts";
import { formatName } from "../names.ts";
import { rejectionNote } from "../notes.ts";
import { stopUntilResumed } from "../record/chore.ts";
import { deniedIn, type Fault, findFault, type Subject } from "./checks.ts";

/** The tries of one result at one gate. */
export class Tries {
  readonly #job: Job;
  readonly #subject: Subject;
  readonly #first: Lane;
  readonly #name: string;
  readonly #grant: number;
  #limit: number;
  #number = 1;
  #fault: Fault | undefined;

  constructor(job: Job, lane: Lane, subject: Subject) {
    this.#job = job;
    this.#subject = subject;
    this.#first = lane;
    this.#name = formatName(lane.id);
    this.#grant = subject.gate?.maxLoops ?? 1;
    this.#limit = this.#grant;
  }

  /** The lane of the current try. */
  get lane(): Lane {
    const first = this.#first;
    return this.#number === 1
      ? first
      : {
          ...first,
          id: { ...first.id, try: this.#number },
          feedback: this.#fault?.feedback,
          rejectedBy: this.#fault?.by,
        };
  }

  /** Records the accepted result. */
  remember(result: Json): void {
    this.#job.tellOnce(`accepted ${this.#name}`, { type: "accepted", lane: this.#name }, result);
  }

  /** Treats a schema mismatch as a failure of the gate's first check. Returns true if another try follows. */
  absorbs(error: unknown): boolean {
    if (this.#number >= this.#limit || !missedSchema(error)) return false;
    this.#reject({ feedback: toFailure(error).message, by: "schema" }, 1, true);
    return true;
  }

  /**
   * Checks a result, and returns false if another try follows. With no tries left it throws, and a resume starts by
   * checking the same result again.
   */
  async accepts(result: Json, { rest, items }: { rest?: Rest; items?: Comparison[] } = {}): Promise<boolean> {
    for (let look = 1, resumed = false; ; look++) {
      const found = await findFault(this.#job, { ...this.lane, rest }, { ...this.#subject, items }, result, look);
      releaseVerdict(this.#job, this.#first.item?.index);
      if (found === undefined) return true;
      if (found === "void") continue;
      if (resumed) this.#limit += this.#grant;
      // A rejection by a person grants a full new set of tries.
      if (found.by === "person") this.#limit = this.#number + this.#grant;
      const again = this.#number < this.#limit;
      const error = rejection(found.feedback, this.#number, deniedIn(this.#job, this.lane));
      this.#reject(found, look, again);
      if (again) return false;
      await stopUntilResumed(this.#job, this.lane, "rejected", error);
      resumed = true;
    }
  }

  #reject(fault: Fault, look: number, again: boolean): void {
    const { feedback } = fault;
    const { index, label: item } = this.#first.item ?? {};
    const note = { type: "rejected", lane: this.#name, index, item, try: this.#number, feedback, again } as const;
    this.#job.tellOnce(rejectionNote(this.#name, this.#number, look), note);
    if (!again) return;
    this.#fault = fault;
    this.#number++;
  }
}

function rejection(fault: string, tries: number, denied: string[]): WorkflowError {
  const [first = "", ...more] = fault.split("\n");
  const refusals = denied.length > 0 ? ` The agent was refused ${denied.join("; ")}.` : "";
  const message = `The gate rejected the result after ${tries === 1 ? "1 try" : `${tries} tries`}: ${first}${refusals}`;
  return new WorkflowError(message, { code: "GATE_REJECTED", details: { tail: more.slice(-40).join("\n") } });
}

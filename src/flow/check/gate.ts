import type { Json } from "../../base/json.ts";
import { toFailure, WorkflowError } from "../../kernel/index.ts";
import type { Comparison } from "../../workspace/types.ts";
import { isSchemaMismatch } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import { releaseJudgeReservation } from "../limits/judges.ts";
import type { ReleaseWhile } from "../limits/permits.ts";
import { formatName } from "../names.ts";
import { rejectionNote } from "../notes.ts";
import { stopUntilResumed } from "../record/internal-step.ts";
import { deniedIn, type GateSubject, type Rejection, runChecks } from "./checks.ts";

/** The tries of one result at one gate. */
export class GateTries {
  readonly #job: Job;
  readonly #subject: GateSubject;
  readonly #first: Lane;
  readonly #name: string;
  readonly #maxTries: number;
  #limit: number;
  #number = 1;
  #rejection: Rejection | undefined;

  constructor(job: Job, lane: Lane, subject: GateSubject) {
    this.#job = job;
    this.#subject = subject;
    this.#first = lane;
    this.#name = formatName(lane.id);
    this.#maxTries = subject.gate?.maxLoops ?? 1;
    this.#limit = this.#maxTries;
  }

  /** The lane of the current try. */
  get lane(): Lane {
    const first = this.#first;
    return this.#number === 1
      ? first
      : {
          ...first,
          id: { ...first.id, try: this.#number },
          feedback: this.#rejection?.feedback,
          rejectedBy: this.#rejection?.by,
        };
  }

  /** Records the accepted result. */
  recordAccepted(result: Json): void {
    this.#job.emitOnce(`accepted ${this.#name}`, { type: "accepted", lane: this.#name }, result);
  }

  /** Treats a schema mismatch as a failure of the gate's first check. Returns true if another try follows. */
  retriesAfter(error: unknown): boolean {
    if (this.#number >= this.#limit || !isSchemaMismatch(error)) return false;
    this.#reject({ feedback: toFailure(error).message, by: "schema" }, 1, true);
    return true;
  }

  /**
   * Checks a result, and returns false if another try follows. With no tries left it throws, and a resume starts by
   * checking the same result again.
   */
  async accepts(
    result: Json,
    { releaseWhile, items }: { releaseWhile?: ReleaseWhile; items?: Comparison[] } = {},
  ): Promise<boolean> {
    for (let checkPass = 1, resumed = false; ; checkPass++) {
      const found = await runChecks(
        this.#job,
        { ...this.lane, releaseWhile },
        { ...this.#subject, items },
        result,
        checkPass,
      );
      releaseJudgeReservation(this.#job, this.#first.item?.index);
      if (found === undefined) return true;
      if (found === "void") continue;
      if (resumed) this.#limit += this.#maxTries;
      // A rejection by a person grants a full new set of tries.
      if (found.by === "person") this.#limit = this.#number + this.#maxTries;
      const again = this.#number < this.#limit;
      const error = rejectionError(found.feedback, this.#number, deniedIn(this.#job, this.lane));
      this.#reject(found, checkPass, again);
      if (again) return false;
      await stopUntilResumed(this.#job, this.lane, "rejected", error);
      resumed = true;
    }
  }

  #reject(rejected: Rejection, checkPass: number, again: boolean): void {
    const { feedback } = rejected;
    const { index, label: item } = this.#first.item ?? {};
    const note = { type: "rejected", lane: this.#name, index, item, try: this.#number, feedback, again } as const;
    this.#job.emitOnce(rejectionNote(this.#name, this.#number, checkPass), note);
    if (!again) return;
    this.#rejection = rejected;
    this.#number++;
  }
}

function rejectionError(rejected: string, tries: number, denied: string[]): WorkflowError {
  const [first = "", ...more] = rejected.split("\n");
  const refusals = denied.length > 0 ? ` The agent was refused ${denied.join("; ")}.` : "";
  const message = `The gate rejected the result after ${tries === 1 ? "1 try" : `${tries} tries`}: ${first}${refusals}`;
  return new WorkflowError(message, { code: "GATE_REJECTED", details: { tail: more.slice(-40).join("\n") } });
}

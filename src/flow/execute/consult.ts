// An agent's attempt may need a person, because the agent asked a question, or was denied a tool and has no gate. The
// attempt then ends in a pause, the person is asked during the pause, and the next attempt continues from the answer.
// So the unit stays one kernel step with one result, however often it asks.
import type { Json, JsonObject } from "../../base/json.ts";
import { type Failure, PauseError } from "../../kernel/index.ts";
import type { Exchange, Outcome } from "../../process/unit.ts";
import { type Job, type Lane, waitForPerson } from "../job.ts";
import { formatName, type UnitId } from "../names.ts";
import { type Answer, NEEDS_PERSON } from "../notes.ts";
import { internalStep } from "../record/internal-step.ts";
import { stepOptions } from "../record/record.ts";
import { askForReply } from "./reply.ts";

type Need = { question: string } | { denied: string[]; result: Json; isRedacted?: true };

/** The questions that one unit has asked people, and their answers. */
export class Consultation {
  readonly exchanges: Exchange[] = [];
  /** The result that a person accepted although tools were denied. */
  accepted: Outcome<Json> | undefined;
  readonly #job: Job;
  readonly #lane: Lane;
  readonly #waitsOnDenial: boolean;
  #turns = 0;

  constructor(job: Job, lane: Lane, waitsOnDenial: boolean) {
    this.#job = job;
    this.#lane = lane;
    this.#waitsOnDenial = waitsOnDenial;
  }

  /** The commands that people have allowed in their answers. */
  get allowed(): string[] {
    return this.exchanges.flatMap((each) => ("allowed" in each && each.allowed) || []);
  }

  /** Whether an earlier execution asked a question that this one has not replayed yet. */
  get isBehind(): boolean {
    return this.#job.scope.run.hasNote(this.#markOf(this.#turns + 1));
  }

  /** Returns the pause that ends the attempt, if its outcome needs a person. */
  pauseFor(outcome: Outcome<unknown>): PauseError | undefined {
    const pause = (message: string, need: Need): PauseError =>
      new PauseError(message, { code: NEEDS_PERSON, duration: 0, details: { turn: this.#turns + 1, need } });
    if (!outcome.ok)
      return outcome.question === undefined ? undefined : pause(outcome.message, { question: outcome.question });
    const { denied = [], value, isRedacted } = outcome;
    if (!this.#waitsOnDenial || denied.length === 0) return undefined;
    return pause(`It was refused ${denied.join(", ")}`, { denied, result: value as Json, isRedacted });
  }

  /** Replays the earlier questions, then asks the one from the last attempt. */
  async catchUp(last?: Failure): Promise<void> {
    for (let turn = this.#turns + 1; this.isBehind || last?.details?.turn === turn; turn = this.#turns + 1) {
      const recorded = await internalStep(
        this.#job,
        this.#lane,
        { role: "asked", pass: turn },
        async () => last?.details?.need as Json,
      );
      this.#job.mark(this.#markOf(turn));
      await this.#ask(recorded as JsonObject as Need, turn);
      this.#turns = turn;
    }
  }

  #markOf(turn: number): string {
    return `asked ${formatName(this.#lane.id)} ${turn}`;
  }

  async #ask(need: Need, turn: number): Promise<void> {
    const pass = turn === 1 ? undefined : turn;
    if ("question" in need) {
      const { question } = need;
      this.exchanges.push({ question, answer: await askForReply(this.#job, this.#lane, { question, pass }) });
      return;
    }
    const { denied, result, isRedacted } = need;
    const { approved, reason: remark, allow: allowed } = await this.#askAboutDenial(denied, result, pass);
    if (approved) this.accepted = { ok: true, value: result, isRedacted };
    else this.exchanges.push({ denied, allowed, remark });
    if (approved && remark) this.#job.remarks.add(remark);
  }

  async #askAboutDenial(denied: string[], result: Json, pass: number | undefined): Promise<Answer> {
    const [job, lane] = [this.#job, this.#lane];
    const id: UnitId = { ...lane.id, role: "refused", pass };
    const { name, meta } = stepOptions(lane, id);
    const signal = `answer ${name}`;
    const question =
      `The agent was refused ${denied.join("; ")}. Approve its result as it is? ` +
      "To let it go on instead, use `pawl resume --allow <command>`.";
    const origin = { unit: formatName(lane.id), item: lane.item?.label, folder: lane.location.folder };
    job.emitOnce(
      signal,
      { type: "question", wait: name, signal, ...origin, question, denied, base: null, shown: null },
      result,
    );
    const answer = await waitForPerson(job, lane, job.scope.steps.waitForSignal<Answer | null>({ name, meta, signal }));
    return answer?.data ?? { approved: false };
  }
}

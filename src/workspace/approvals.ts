// An approval covers the files that a person saw. It is kept, so that an outside change to one of them can be noticed.
import { listSome } from "./disk.ts";
import type { Approval, Mark } from "./store/journal.ts";
import type { Timeline } from "./timeline.ts";

export interface StaleApproval extends Approval {
  /** A few of the files that have changed. */
  names: string;
  /** Tells the next asking from the earlier ones. */
  pass: number;
}

export class Approvals {
  readonly #timeline: Timeline;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  /** One that is known already stays as it is, since a replay tells of it again. */
  add(approval: Omit<Approval, "marks">): void {
    if (this.#all.some(({ name }) => name === approval.name)) return;
    this.#timeline.update({ approvals: [...this.#all, { ...approval, marks: this.#timeline.journal.marks.length }] });
  }

  /** The first whose files have had an outside change since, in this step or in any. */
  stale(step?: string): StaleApproval | undefined {
    for (const approval of this.#all.filter(({ steps }) => step === undefined || steps.includes(step))) {
      const names = this.#changedSince(approval);
      const pass = (this.#timeline.journal.state.confirmations ?? 0) + 1;
      if (names.length > 0) return { ...approval, names: listSome(names), pass };
    }
    return undefined;
  }

  /** A person has been asked again. With `shown`, they have approved the folder as that checkpoint has it. */
  answered({ name, pass }: StaleApproval, shown: string | undefined): void {
    const marks = this.#timeline.journal.marks.findLastIndex(({ checkpoint }) => checkpoint === shown) + 1;
    const approvals = this.#all.map((each) => (each.name === name && shown ? { ...each, marks } : each));
    this.#timeline.update({ approvals, confirmations: pass });
  }

  get #all(): Approval[] {
    return this.#timeline.journal.state.approvals ?? [];
  }

  /** If the diff that was approved is empty, the approval was of the folder as a whole. */
  #changedSince({ from, to, marks: count }: Approval): string[] {
    const timeline = this.#timeline;
    const { marks } = timeline.journal;
    const later = marks.flatMap(({ cause, checkpoint }, index) =>
      cause === "outside" && index >= count ? timeline.changes((marks[index - 1] as Mark).checkpoint, checkpoint) : [],
    );
    if (later.length === 0) return [];
    const shown = new Set(timeline.changes(from, to).map(({ name }) => name));
    return [...new Set(later.map(({ name }) => name))].filter((name) => shown.size === 0 || shown.has(name));
  }
}

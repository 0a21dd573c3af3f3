// An approval covers the files that a person saw. It is stored so that a later outside change to them can be detected.
import { listSome } from "./disk.ts";
import type { Approval, Mark } from "./store/journal.ts";
import type { Timeline } from "./timeline.ts";

export interface StaleApproval extends Approval {
  /** Lists a few of the changed files, for a message. */
  names: string;
  /** Numbers the next request for approval, so that its name differs from the earlier ones. */
  pass: number;
}

export class Approvals {
  readonly #timeline: Timeline;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  /** Records an approval. A known one is left unchanged, because a replay reports it again. */
  add(approval: Omit<Approval, "marks">): void {
    if (this.#all.some(({ name }) => name === approval.name)) return;
    this.#timeline.update({ approvals: [...this.#all, { ...approval, marks: this.#timeline.journal.marks.length }] });
  }

  /** Returns the first approval whose files have since had an outside change. `step` limits the search to one step. */
  stale(step?: string): StaleApproval | undefined {
    for (const approval of this.#all.filter(({ steps }) => step === undefined || steps.includes(step))) {
      const names = this.#changedSince(approval);
      const pass = (this.#timeline.journal.state.confirmations ?? 0) + 1;
      if (names.length > 0) return { ...approval, names: listSome(names), pass };
    }
    return undefined;
  }

  /** Records that a person was asked again. If they approved, `shown` is the checkpoint that they saw. */
  answered({ name, pass }: StaleApproval, shown: string | undefined): void {
    const marks = this.#timeline.journal.marks.findLastIndex(({ checkpoint }) => checkpoint === shown) + 1;
    const approvals = this.#all.map((each) => (each.name === name && shown ? { ...each, marks } : each));
    this.#timeline.update({ approvals, confirmations: pass });
  }

  get #all(): Approval[] {
    return this.#timeline.journal.state.approvals ?? [];
  }

  /** Returns the approved files that had an outside change. An approval of an empty diff covers the whole folder. */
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

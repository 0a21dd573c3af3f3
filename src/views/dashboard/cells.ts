import { isOwnWork, parseName } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import type { RunEvent } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { isChore, isWork, type Span } from "./history.ts";
import type { CellPatch, CellState } from "./views.ts";

/** The state of each item of one map, and the revision in which it last changed. */
export class Grid {
  readonly states: CellState[] = [];
  readonly #changed: number[] = [];
  #latest = 0;

  set(index: number, state: CellState, revision: number): void {
    this.grow(index + 1, revision);
    if (this.states[index] === state) return;
    this.states[index] = state;
    this.#changed[index] = revision;
    this.#latest = revision;
  }

  grow(size: number, revision: number): void {
    while (this.states.length < size) {
      this.states.push("pending");
      this.#changed.push(revision);
      this.#latest = revision;
    }
  }

  count(state: CellState): number {
    return this.states.reduce((sum, each) => sum + Number(each === state), 0);
  }

  patches(step: string, since: number): CellPatch[] {
    const patches: CellPatch[] = [];
    for (let index = 0; this.#latest > since && index < this.states.length; index++) {
      if ((this.#changed[index] as number) <= since) continue;
      const [last, letter] = [patches.at(-1), (this.states[index] as string).charAt(0)];
      if (last && last.from + last.states.length === index) last.states += letter;
      else patches.push({ step, from: index, states: letter });
    }
    return patches;
  }
}

/** The grids of one run's maps, folded from its feed. */
export class Cells {
  readonly grids = new Map<string, Grid>();
  /** What changes are stamped with. */
  revision = 0;
  /** The maps whose items are done only once a gate has accepted each. */
  readonly #gated: Set<string>;
  /** The maps that the run went past, whose failures a resume leaves standing. */
  readonly #final = new Set<string>();
  readonly #isPlan: boolean;

  constructor(plan: Plan | undefined) {
    this.#isPlan = plan !== undefined;
    this.#gated = new Set(plan?.steps.flatMap((step) => (step.kind === "map" && step.gate?.each ? step.id : [])));
  }

  /** `span` is the one that the event began or ended. */
  apply(event: RunEvent, span: Span | undefined): void {
    if (span?.at.index !== undefined && !isChore(span))
      this.set(span.at.step, span.at.index, this.#stateOf(event, span));
    else if (event.type === "note" && this.#isPlan) this.#applyNote(event.data as Note);
    else if (event.type === "run.resumed") {
      for (const step of this.grids.keys()) {
        if (!this.#final.has(step))
          this.#change(step, (state) => (state === "completed" || state === "waiting" ? state : "pending"));
      }
    }
  }

  set(step: string, index: number, state: CellState): void {
    this.#grid(step).set(index, state, this.revision);
  }

  #stateOf({ type }: RunEvent, span: Span): CellState {
    const { status, at } = span;
    if (type === "step.retrying") return "waiting";
    if (status === "failed") return "failed";
    if (status === undefined) return isWork(span) ? "running" : "waiting";
    const isDone = at.role === "land" || (isOwnWork(at) && !this.#gated.has(at.step));
    return isDone ? "completed" : "running";
  }

  #applyNote(note: Note): void {
    const { step } = note;
    if (note.type === "started" && note.items !== undefined) this.#grid(step).grow(note.items, this.revision);
    else if (note.type === "item-failed") this.set(step, note.index, "failed");
    else if (note.type === "accepted") {
      const index = parseName(note.lane)?.index;
      if (index !== undefined) this.set(step, index, "completed");
    } else if (note.type === "rejected" && note.again) {
      if (note.index === undefined) this.#change(step, () => "pending");
      else this.set(step, note.index, "pending");
    } else if (note.type === "ended" && note.final) {
      this.#final.add(step);
      // A rerun copies an accepted map whole, with no event for each item.
      this.#change(step, (state) => (state === "failed" && !note.sound ? state : "completed"));
    }
  }

  #change(step: string, next: (state: CellState) => CellState): void {
    const grid = this.grids.get(step);
    for (const [index, state] of grid?.states.entries() ?? []) grid?.set(index, next(state), this.revision);
  }

  #grid(step: string): Grid {
    const grid = this.grids.get(step) ?? new Grid();
    this.grids.set(step, grid);
    return grid;
  }
}

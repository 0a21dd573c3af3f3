import { shellWord } from "../../base/shell.ts";
import { parseName } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import type { RunEvent } from "../../kernel/index.ts";
import { timeView } from "../format.ts";
import type { ProgressDetails } from "../model/listener.ts";
import type { BriefView, QuestionView, RunView, StepView } from "../types.ts";
import { waysToAnswer } from "./answers.ts";
import { isInProgress } from "./status.ts";

type AskNote = Note & { type: "question" | "brief" };

/** A question to a person, or a brief to a driver. */
export interface Ask<Type extends AskNote["type"] = AskNote["type"]> {
  /** The name is unique in the tree of runs, so an answer given by this name cannot reach a later ask. */
  name: string;
  run: string;
  note: AskNote & { type: Type };
  /** The sequence number of the note's event, which holds the result or the brief. */
  seq: number;
  until?: number;
  /** The sequence number of the event that holds the first answer, if that arrived in time. */
  answerSeq?: number;
  /** Its wait or its step has ended. */
  isOver?: true;
}

export function isOpen({ answerSeq, isOver, until = Number.POSITIVE_INFINITY }: Ask): boolean {
  return answerSeq === undefined && !isOver && until >= Date.now();
}

function itemIndex({ note }: Ask): number {
  return parseName(note.unit)?.index ?? 0;
}

function ownName(note: AskNote): string {
  if (note.type === "brief") return note.unit.replace("/", ":") + (note.turn > 1 ? `.${note.turn}` : "");
  // The try is always spelled out, because a bare step id means whichever question is open.
  const { role, pass, try: attempt } = parseName(note.wait) ?? {};
  const again = pass === undefined ? "" : `~${role === "confirm" ? "again" : ""}${pass}`;
  return `${note.unit}${attempt === undefined ? "@1" : ""}${again}`;
}

/** The asks of one run, built from its events. */
export class Asks {
  readonly #byWait = new Map<string, Ask>();
  readonly #bySignal = new Map<string, Ask>();
  /** The asks that may still be open, by step. */
  readonly #pending = new Map<string, Set<Ask>>();
  readonly run: string;
  readonly #root: string;
  readonly #prefix: string;

  constructor(run: string, root = run, prefix = "") {
    this.run = run;
    this.#root = root;
    this.#prefix = prefix;
  }

  get all(): Ask[] {
    return [...this.#byWait.values()];
  }

  /** The asks that a run's summary must keep. */
  get unanswered(): Ask[] {
    return [...this.#pending.values()].flatMap((asks) => [...asks].filter(({ isOver }) => !isOver));
  }

  restore(unanswered: Ask[]): void {
    for (const ask of unanswered) this.#add(ask);
  }

  /** Creates the asks of a child that a unit started. A queued item adds no prefix, as its unit keeps the same name. */
  below(run: string, unit: string, queue?: string): Asks {
    return new Asks(run, this.#root, queue === undefined ? `${this.#prefix}${unit}/` : this.#prefix);
  }

  /** Applies an event, and returns the ask that it is about, if any. */
  apply(event: RunEvent): Ask | undefined {
    if (event.type === "note") return this.#applyNote(event.data as Note, event.seq);
    const ask = (event.type === "signal" ? this.#bySignal : this.#byWait).get(event.name ?? "");
    if (!ask) return undefined;
    if (event.type === "step.waiting") ask.until = event.data.until;
    else this.#pending.get(ask.note.step)?.delete(ask);
    if (event.type === "step.completed") ask.isOver = true;
    if (event.type === "signal" && !ask.isOver && event.at <= (ask.until ?? event.at)) ask.answerSeq ??= event.seq;
    return ask;
  }

  progressOf(ask: Ask): ProgressDetails {
    return ask.note.type === "brief"
      ? { type: "brief", ...this.#briefView(ask) }
      : { type: "question", ...this.#questionView(ask as Ask<"question">) };
  }

  /** Returns a step's open asks, in the order of its items. */
  openIn(step: string): Pick<StepView, "questions" | "briefs"> {
    const open = [...(this.#pending.get(step) ?? [])].filter(isOpen).sort((a, b) => itemIndex(a) - itemIndex(b));
    const questions = open.flatMap((ask) =>
      ask.note.type === "question" ? this.#questionView(ask as Ask<"question">) : [],
    );
    const briefs = open.flatMap((ask) => (ask.note.type === "brief" ? this.#briefView(ask) : []));
    return {
      questions: questions.length > 0 ? questions : undefined,
      briefs: briefs.length > 0 ? briefs : undefined,
    };
  }

  #applyNote(note: Note, seq: number): Ask | undefined {
    const pending = this.#pending.get(note.step);
    if (note.type === "ended" && note.final) for (const ask of pending ?? []) ask.isOver = true;
    if (note.type !== "question" && note.type !== "brief") return undefined;
    return this.#add({ note, seq });
  }

  #add(fields: Omit<Ask, "name" | "run">): Ask {
    const { note } = fields;
    const ask: Ask = { ...fields, name: this.#prefix + ownName(note), run: this.run };
    this.#byWait.set(note.wait, ask);
    this.#bySignal.set(note.signal, ask);
    this.#pending.set(note.step, (this.#pending.get(note.step) ?? new Set<Ask>()).add(ask));
    return ask;
  }

  #questionView({ name, note: { item, reply, question = "Approve this result?" } }: Ask<"question">): QuestionView {
    const target = `${this.#root} ${shellWord(name)}`;
    return { name, item, question, ...waysToAnswer(reply, target) };
  }

  #briefView({ name, note, until }: Ask): BriefView {
    const report = `pawl report ${this.#root} ${shellWord(name)}`;
    return { unit: name, item: note.item, until: until === undefined ? undefined : timeView(until), report };
  }
}

/** Returns the steps of a tree that have begun and not ended. The children of a step that has stopped are left out. */
export function stepsInProgress({ steps }: Pick<RunView, "steps">): StepView[] {
  return steps.filter(isInProgress).flatMap((step) => [step, ...(step.children ?? []).flatMap(stepsInProgress)]);
}

export function questionsIn(run: Pick<RunView, "steps">): QuestionView[] {
  return stepsInProgress(run).flatMap(({ questions = [] }) => questions);
}

export function briefsIn(run: Pick<RunView, "steps">): BriefView[] {
  return stepsInProgress(run).flatMap(({ briefs = [] }) => briefs);
}

/** Returns the names of the signals that a tree of runs waits for. */
export function signalsIn(run: Pick<RunView, "steps">): string[] {
  return [...new Set(stepsInProgress(run).flatMap(({ waitingFor }) => waitingFor?.signal ?? []))];
}

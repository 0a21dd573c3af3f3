// Builds the views of the tries of a step, round or item: what each was sent, what it returned, and what its checks
// said.
import { PawlError } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import { formatName, isOwnWork, parseName, type Role, type UnitId } from "../flow/names.ts";
import type { Answer, Reply } from "../flow/notes.ts";
import type { KernelReader } from "../kernel/index.ts";
import type { Verdict } from "../process/unit.ts";
import { spendOf } from "./format.ts";
import { History, type Lane, notesOf } from "./model/history.ts";
import { isInternal } from "./model/plan-steps.ts";
import { type Attempt, isExecution } from "./model/state.ts";
import type { ErrorView, Spend } from "./types.ts";

/** Times are epoch milliseconds. */
export interface AttemptView {
  name: string;
  kind: Attempt["kind"];
  attempt?: number;
  start: number;
  end?: number;
  /** A check that gave a verdict is `completed` or `rejected`. `void` is an approval that no longer counts. */
  status: "running" | "waiting" | "completed" | "rejected" | "void" | "failed" | "interrupted";
  usage: Spend;
  error?: ErrorView;
}

export interface VerdictView {
  by: "schema" | "command" | "judge" | "person" | "until";
  passed: boolean;
  /** Files changed after the person was asked, so the approval does not count. */
  isVoid?: true;
  feedback?: string;
  at: number;
}

export interface TryView {
  /** The name that `pawl diff` and `pawl logs` accept, such as `fix@2`. */
  name: string;
  try: number;
  /** A rerun copied the result from an earlier run, so the prompt is stored with that run. */
  isReused?: true;
  /** Each message as it was sent, with secrets redacted. */
  prompts: { to: "unit" | "judge"; text: string }[];
  /** The free-form questions that an `ask` step or an agent put to a person. */
  questions?: { question: string; answer?: Json }[];
  result?: Json;
  /** The child run that did the work, for a group or a child workflow. */
  child?: string;
  verdicts: VerdictView[];
  attempts: AttemptView[];
  /** The checkpoint span that holds its changes to files, if it has one of its own. */
  span?: string;
}

export interface TriesSource {
  kernel: KernelReader;
  id: string;
  history: History;
  /** When the run's process died, if it has. The attempts that were executing then have no recorded end. */
  interruptedAt?: number;
  /** Returns the driver's prompt for the brief in this event. */
  briefPrompt(run: string, seq: number): Promise<string>;
}

const CHECKERS: Partial<Record<Role, VerdictView["by"]>> = {
  confirm: "person",
  check: "command",
  judge: "judge",
  answer: "person",
  refused: "person",
  until: "until",
};

/** Finds a unit's step and lane. `unit` is a step's id, or the name of an item or round, and need not have begun. */
export function locate({ lanes, model }: History, id: string, unit: string): { step: string; lane: Lane | undefined } {
  const { isPlan, steps, maps } = model.state;
  const lane = lanes.get(unit);
  const step = lane?.unit.step ?? (isPlan ? parseName(unit)?.step : unit.replace(/\[\d+\]$/, ""));
  if (step !== undefined && (steps.has(step) || maps.has(step))) return { step, lane };
  throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no step or unit "${unit}"`, {
    hint: isPlan ? `Its steps are: ${[...steps.keys()].join(", ")}.` : undefined,
  });
}

export async function triesOf(source: TriesSource, lane: Lane | undefined): Promise<TryView[]> {
  const { isPlan } = source.history.model.state;
  const byTry = new Map<string, Attempt[]>();
  for (const attempt of lane?.attempts ?? []) {
    if (isInternal(attempt) || attempt.status === "adopted") continue;
    const name = isPlan ? tryName(attempt.unit) : attempt.name;
    if (!byTry.get(name)?.push(attempt)) byTry.set(name, [attempt]);
  }
  const tries: TryView[] = [];
  for (const [name, attempts] of byTry) tries.push(await tryOf(source, lane as Lane, name, attempts));
  return tries;
}

function tryName({ step, stop, round, index, try: number }: UnitId): string {
  return formatName({ step, stop, round, index, try: number });
}

async function tryOf(source: TriesSource, lane: Lane, name: string, attempts: Attempt[]): Promise<TryView> {
  const { kernel, id, interruptedAt } = source;
  const number = attempts[0]?.unit.try ?? 1;
  const verdicts = new Map<Attempt, VerdictView>();
  for (const attempt of attempts) {
    const verdict = await verdictOf(source, lane, attempt);
    if (verdict) verdicts.set(attempt, verdict);
  }
  // A schema check is not a kernel step, so only its rejections are recorded.
  const isExplained = [...verdicts.values()].some(({ passed, by }) => !passed && by !== "until");
  const misses = notesOf(lane, "rejected").filter(
    (note) => !isExplained && tryName({ ...parseName(note.lane), step: note.step, try: note.try }) === name,
  );
  const work = attempts.findLast(({ unit }) => isOwnWork(unit) || (!unit.role && unit.driver?.part === "report"));
  return {
    ...{ name, try: number, isReused: work?.isCopy, prompts: await promptsOf(source, lane, name, work) },
    questions: await questionsOf(source, lane, attempts),
    result: await resultOf(kernel, id, work),
    child: await childOf(source, work),
    verdicts: [
      ...verdicts.values(),
      ...misses.map(({ feedback, at }) => ({ by: "schema" as const, passed: false, feedback, at })),
    ],
    attempts: attempts.map((attempt) => attemptView(attempt, verdicts.get(attempt), interruptedAt)),
    span: work?.span?.endsWith(name) ? work.span : undefined,
  };
}

/**
 * Returns the unit's child run. For a queued item, that is the child of the item's run, rather than that run itself.
 */
async function childOf({ kernel, history }: TriesSource, work: Attempt | undefined): Promise<string | undefined> {
  const child = work?.child;
  if (child === undefined || history.model.state.children.get(child)?.queue === undefined) return child;
  return (await kernel.tree(child)).find(({ parent }) => parent === child)?.id;
}

async function questionsOf(
  { kernel, id }: TriesSource,
  lane: Lane,
  attempts: Attempt[],
): Promise<TryView["questions"]> {
  const questions: TryView["questions"] = [];
  for (const { reply, wait, question = "" } of notesOf(lane, "question")) {
    const attempt = reply && attempts.findLast(({ name }) => name === wait);
    const signal = (await resultOf(kernel, id, attempt)) as { data?: Reply } | null | undefined;
    if (attempt) questions.push({ question, answer: signal?.data?.value });
  }
  return questions.length > 0 ? questions : undefined;
}

/** Returns a completed attempt's result, unwrapping a driver's report. */
async function resultOf(kernel: KernelReader, id: string, attempt: Attempt | undefined): Promise<Json | undefined> {
  if (attempt?.status !== "completed" || attempt.seq === undefined) return undefined;
  const value = (await kernel.value(id, attempt.seq)) as Json | undefined;
  return attempt.unit.driver ? (value as { value?: Json } | null)?.value : value;
}

async function verdictOf({ kernel, id }: TriesSource, lane: Lane, attempt: Attempt): Promise<VerdictView | undefined> {
  const { role, driver } = attempt.unit;
  const by = role && (!driver || driver.part === "report") ? CHECKERS[role] : undefined;
  const given = by && ((await resultOf(kernel, id, attempt)) as Partial<Verdict & Answer> | null | undefined);
  if (!by || !given) return undefined;
  const isVoid = notesOf(lane, "notice").some(({ voids }) => voids === attempt.name) || undefined;
  const passed = (given.passed ?? given.approved) === true && !isVoid;
  return { by, passed, isVoid, feedback: given.feedback ?? given.reason, at: attempt.end as number };
}

async function promptsOf(source: TriesSource, lane: Lane, name: string, work?: Attempt): Promise<TryView["prompts"]> {
  const { kernel, id, history } = source;
  const prompts: TryView["prompts"] = [];
  // A queued item's unit runs in the item's own run, under the same name.
  if (work?.child !== undefined && history.model.state.children.get(work.child)?.queue !== undefined) {
    const own = await new History().read(kernel, work.child);
    const ownLane = own.lanes.get(lane.name);
    if (ownLane) prompts.push(...(await promptsOf({ ...source, id: work.child, history: own }, ownLane, name)));
  }
  for (const note of lane.notes ?? []) {
    const unit = note.type === "prompt" || note.type === "brief" ? parseName(note.unit) : undefined;
    if (!unit || tryName(unit) !== name) continue;
    const parts = note.type === "prompt" ? [history.sharedPrompts.get(note.shared ?? ""), note.seq] : [];
    const texts = await Promise.all(parts.map((seq) => (seq === undefined ? "" : kernel.value(id, seq))));
    const text = note.type === "brief" ? await source.briefPrompt(id, note.seq) : texts.join("");
    // Skip repeats, because a retry or an adoption records the same prompt again.
    if (prompts.at(-1)?.text !== text) prompts.push({ to: unit.role === "judge" ? "judge" : "unit", text });
  }
  return prompts;
}

function attemptView(attempt: Attempt, verdict: VerdictView | undefined, interruptedAt?: number): AttemptView {
  const { name, kind, number, start, usage, error } = attempt;
  const isAtWork = isExecution(attempt) || kind === "child";
  const end = attempt.end ?? (isAtWork ? interruptedAt : undefined);
  const open = end === undefined ? (isAtWork ? "running" : "waiting") : "interrupted";
  const judged = verdict?.isVoid
    ? "void"
    : verdict?.passed === false && verdict.by !== "until"
      ? "rejected"
      : undefined;
  const status = judged ?? (attempt.status as AttemptView["status"] | undefined) ?? open;
  return { name, kind, attempt: number, start, end, status, usage: spendOf(usage), error };
}

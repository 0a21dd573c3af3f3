// Turns the view of a run into the small, flat pieces that are sent to the page.
import { parseName } from "../../flow/names.ts";
import { addUsage, type Run, type Usage } from "../../kernel/index.ts";
import { spendOf } from "../format.ts";
import { itemStatus } from "../inspect/status.ts";
import { type StepChildren, stepView } from "../inspect/steps.ts";
import type { RunSnapshot } from "../inspect/watched-run.ts";
import { laneName } from "../model/history.ts";
import type { Items } from "../model/items.ts";
import type { RunState, StepState } from "../model/state.ts";
import type { ItemFailure, RunStatus, RunSummary, StepView } from "../types.ts";
import type { FailureRow, RunRow, Some, StepCard } from "./views.ts";

/** How many running units, failures or questions are sent at first. The page asks for the rest on demand. */
const SHOWN = 12;

export function some<Each>(all: Each[]): Some<Each> {
  return { count: all.length, first: all.slice(0, SHOWN) };
}

export function rowOf(summary: RunSummary, { scope }: Run): RunRow {
  const { id, workflow, status, error, usage, tolerated, folder, branch, mocked, queue, createdAt, updatedAt } =
    summary;
  return {
    id,
    workflow,
    status,
    error,
    usage,
    tolerated,
    folder,
    branch,
    mocked,
    queue,
    createdAt,
    updatedAt,
    project: scope,
  };
}

export function failureRow(step: string, { index, item, error }: ItemFailure): FailureRow {
  return { unit: `${step}[${index}]`, item, message: error.message };
}

/** Builds a card for each step. In code each item is a step, so the items of a map are combined into one card. */
export function cardsOf({ view, below, row }: RunSnapshot, state: RunState): StepCard[] {
  const views = new Map(view.steps.map((step) => [step.id, step]));
  const steps = [...state.steps.values()].filter(({ map }) => map === undefined);
  const all = [...steps, ...state.maps.values()].sort((a, b) => a.order - b.order);
  return all.map((step) => {
    if (state.maps.get(step.id) !== step)
      return cardOf(step, views.get(step.id) ?? stepView(step, row, []), state, below.get(step.id));
    const own = [...below].flatMap(([id, each]) => (state.steps.get(id)?.map === step.id ? each : []));
    const usage = own.map((each) => each.usage).reduce<Usage>(addUsage, {});
    const together = { children: own.flatMap(({ children }) => children), items: [], usage };
    const open = [...state.open.values()].filter(({ unit }) => unit.step === step.id && unit.index !== undefined);
    // A map in code does not record its size, so more items may follow until the run starts another step.
    const mayGoOn = step === all.at(-1) && ["running", "interrupted", "canceled"].includes(row);
    const status = open.length > 0 || mayGoOn ? "running" : step.items?.failures.size ? "failed" : "completed";
    const map: StepState = { ...step, status, endedAt: status === "running" ? undefined : step.endedAt };
    return cardOf(map, stepView(map, row, open, together), state, together);
  });
}

function cardOf(step: StepState, view: StepView, state: RunState, below: StepChildren | undefined): StepCard {
  const { id, status, error, reused, round, waitingFor, stoppedMs, usage = spendOf(), items } = view;
  const child = items ? undefined : view.children?.at(-1);
  const active = some(view.active ?? []);
  const unitOf = (name: string): string => (state.isPlan ? laneName(parseName(name) ?? { step: id }) : name);
  return {
    ...{ id, status, error, reused, round, waitingFor, stoppedMs, usage, try: view.try, denied: view.denied },
    ...{ start: step.startedAt, end: step.endedAt },
    items: items && { ...items, states: statesOf(step, view, state, below) },
    active: {
      ...active,
      first: active.first.map(({ name, item, activity }) => ({ unit: unitOf(name), item, activity })),
    },
    failures: some(view.failures ?? []).first.map((failure) => failureRow(id, failure)),
    child: child && { id: child.id, workflow: child.workflow, status: child.status },
  };
}

/** Encodes the states of a map's items. Its cost depends only on the number of unfinished items. */
function statesOf(step: StepState, view: StepView, state: RunState, below: StepChildren | undefined): string {
  const items = step.items as Items;
  const runs = new Map([...(below?.children ?? []), ...(below?.items ?? [])].map(({ id, status }) => [id, status]));
  const delegates = new Map<number | undefined, RunStatus | undefined>();
  for (const { unit, child } of state.open.values())
    if (unit.step === step.id && child !== undefined) delegates.set(unit.index, runs.get(child));
  const letters: [letter: string, count: number][] = [];
  const add = (letter: string, count: number): void => {
    const last = letters.at(-1);
    if (last?.[0] === letter) last[1] += count;
    else if (count > 0) letters.push([letter, count]);
  };
  let next = 0;
  for (const index of [...items.unfinished.keys()].sort((a, b) => a - b)) {
    add("c", index - next);
    add(itemStatus(items, index, view.status, delegates.get(index)).charAt(0), 1);
    next = index + 1;
  }
  add("c", items.reached - next);
  add("p", (items.total ?? items.reached) - items.reached);
  return letters.map(([letter, count]) => (count === 1 ? letter : `${letter}${count}`)).join("");
}

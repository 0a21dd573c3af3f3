// Turns the view of a run into the small, flat pieces that are sent to the page.
import { addUsage, type Run, type Usage } from "../../kernel/index.ts";
import type { RunSummary, RunView, StepStatus, StepView } from "../types.ts";
import type { Cells } from "./cells.ts";
import type { History } from "./history.ts";
import type { RunRow, Some, Spend, StepCard } from "./views.ts";

/** Of a step's units in flight, its failures and a run's questions. A map's grid shows all the rest. */
const SHOWN = 12;

export function some<Each>(all: Each[]): Some<Each> {
  return { count: all.length, first: all.slice(0, SHOWN) };
}

export function spendOf({ units = 0, tokens = 0, costUsd = 0, unpriced, cutShort }: Usage = {}): Spend {
  return { units, tokens, costUsd: unpriced || cutShort ? null : costUsd };
}

function usageOf({ usage: { units, tokens, costUsd } }: RunView): Usage {
  return costUsd === null ? { units, tokens, unpriced: 1 } : { units, tokens, costUsd };
}

export function rowOf(summary: RunSummary, { scope }: Run): RunRow {
  const { id, workflow, status, error, usage, folder, queue, createdAt, updatedAt } = summary;
  return { id, workflow, status, error, usage, folder, queue, createdAt, updatedAt, project: scope };
}

export function cardsOf(run: RunView, history: History, cells: Cells, isPlan: boolean): StepCard[] {
  const own = history.usage();
  return (isPlan ? run.steps : withMaps(run, history, cells)).map((step) => {
    const { id, status, error, reused, round, waitingFor, children = [] } = step;
    const grid = cells.grids.get(id);
    const failed = grid?.count("failed") ?? 0;
    const child = grid ? undefined : children.at(-1);
    return {
      ...{ id, status, error, reused, round, waitingFor, try: step.try },
      start: timeOf(step.startedAt),
      end: timeOf(step.endedAt),
      items: grid && { total: isPlan ? grid.states.length : undefined, done: grid.count("completed") + failed, failed },
      usage: spendOf(children.map(usageOf).reduce(addUsage, own.get(id) ?? {})),
      active: some(step.active ?? []).first.map(({ name, item, activity }) => ({
        unit: history.laneOf(name)?.name ?? name,
        item,
        activity,
      })),
      failures: some(step.failures ?? []).first.map(({ index, item, error: { message } }) => ({
        unit: `${id}[${index}]`,
        item,
        message,
      })),
      child: child && { id: child.id, workflow: child.workflow, status: child.status },
    };
  });
}

function timeOf(text: string | undefined): number | undefined {
  return text === undefined ? undefined : Date.parse(text);
}

/** A map is as far along as the first of these that any item has. */
const PRECEDENCE: StepStatus[] = ["running", "waiting", "interrupted", "canceled", "failed", "blocked", "pending"];
const UNFINISHED: StepStatus[] = ["running", "interrupted", "canceled"];

/** A workflow in code has a step for each item. Here those of one map become one step, as a plan has it. */
function withMaps({ steps, status: ofRun }: RunView, history: History, cells: Cells): StepView[] {
  const groups = new Map<string, StepView[]>();
  for (const step of steps) {
    const id = history.laneOf(step.id)?.at.step ?? step.id;
    if (!groups.has(id)) groups.set(id, []);
    groups.get(id)?.push(step);
  }
  return [...groups].map(([id, items]): StepView => {
    if (!cells.grids.has(id)) return items[0] as StepView;
    const statuses = new Set(items.map(({ status }) => status));
    const ends = items.map(({ endedAt }) => endedAt);
    // Its size is not on record, so more items may follow until the run has gone on to something else.
    const mayGoOn = items.at(-1) === steps.at(-1) && UNFINISHED.includes(ofRun);
    return {
      id,
      status: PRECEDENCE.find((status) => statuses.has(status)) ?? (mayGoOn ? ofRun : "completed"),
      output: null,
      startedAt: items[0]?.startedAt,
      endedAt: mayGoOn || ends.includes(undefined) ? undefined : ends.sort().at(-1),
      active: items.flatMap(({ active = [] }) => active),
      children: items.flatMap(({ children = [] }) => children),
      failures: items.flatMap(({ id: item, error }) =>
        error ? { index: history.laneOf(item)?.at.index ?? 0, item, error } : [],
      ),
    };
  });
}

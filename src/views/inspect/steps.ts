// Builds the view of a step from the model and from the runs that the step started.
import { addUsage, type Usage } from "../../kernel/index.ts";
import { spendOf, timeView, waitView } from "../format.ts";
import { countItems } from "../model/items.ts";
import { isReused } from "../model/plan-steps.ts";
import type { RunModel } from "../model/reducer.ts";
import { type Attempt, isExecution, type RunState, type StepState } from "../model/state.ts";
import type { RunStatus, RunView, StepView } from "../types.ts";
import { stepStatus } from "./status.ts";

/** The runs that a step has started, and their usage. */
export interface StepChildren {
  children: RunView[];
  /** The runs of its queued items that have not ended. Each is shown as a unit rather than as a child. */
  items: RunView[];
  usage: Usage;
}

const NO_CHILDREN: StepChildren = { children: [], items: [], usage: {} };

/** Returns the open attempts of each step. In code an item is a step of its own. */
function openByStep({ open, isPlan }: RunState): Map<string, Attempt[]> {
  const byStep = new Map<string, Attempt[]>();
  for (const attempt of open.values()) {
    const step = isPlan ? attempt.unit.step : attempt.name;
    if (!byStep.get(step)?.push(attempt)) byStep.set(step, [attempt]);
  }
  return byStep;
}

export function stepViews({ state, asks }: RunModel, row: RunStatus, below: Map<string, StepChildren>): StepView[] {
  const open = openByStep(state);
  const spending = new Map<string, Usage>();
  for (const { step, usage } of state.spending.values()) spending.set(step, addUsage(spending.get(step) ?? {}, usage));
  return Array.from(state.steps.values(), (step) => {
    const { id } = step;
    const asked = step.status === "running" ? asks.openIn(id) : {};
    return stepView(step, row, open.get(id) ?? [], below.get(id), asked, spending.get(id));
  });
}

export function stepView(
  step: StepState,
  row: RunStatus,
  open: Attempt[],
  { children, items, usage }: StepChildren = NO_CHILDREN,
  asked: Pick<StepView, "questions" | "briefs"> = {},
  spending: Usage = {},
): StepView {
  const parts = items.flatMap(({ steps }) => steps);
  const { questions } = asked;
  const briefs = nonEmpty([...(asked.briefs ?? []), ...parts.flatMap((part) => part.briefs ?? [])]);
  const awaitedIds = new Set(open.map(({ child }) => child));
  const awaited = [...children, ...items].filter(({ id }) => awaitedIds.has(id));
  const status = stepStatus(step, row, { open, awaited, isAsking: Boolean(questions ?? briefs) });
  const isOpen = step.status === "running" && row !== "completed";
  const isAsking = status === "running" || status === "waiting" || status === "interrupted";
  const spent = [step.usage ?? {}, spending, usage].reduce(addUsage);
  const failures = [...(step.items?.failures.values() ?? [])].sort((a, b) => a.index - b.index);
  return {
    id: step.id,
    status,
    output: null,
    error: step.error,
    reused: isReused(step),
    try: step.try,
    round: step.round,
    engines: step.engines,
    denied: step.denied,
    waitingFor: isOpen ? waitOf(open, items, status) : undefined,
    startedAt: step.startedAt === undefined ? undefined : timeView(step.startedAt),
    endedAt: step.endedAt === undefined ? undefined : timeView(step.endedAt),
    stoppedMs: step.stoppedMs || undefined,
    usage: Object.keys(spent).length > 0 ? spendOf(spent) : undefined,
    items: step.items && { total: step.items.total as number, ...countItems(step.items) },
    failures: nonEmpty(failures),
    active: status === "running" || status === "waiting" ? activeOf(open, parts) : undefined,
    questions: isAsking ? questions : undefined,
    briefs: isAsking ? briefs : undefined,
    children: nonEmpty([...children, ...parts.flatMap((part) => part.children ?? [])]),
  };
}

function nonEmpty<Each>(list: Each[]): Each[] | undefined {
  return list.length > 0 ? list : undefined;
}

function activeOf(open: Attempt[], parts: StepView[]): StepView["active"] {
  const own = open.filter(isExecution).map(({ name, item, activity, heardAt, start }) => ({
    name,
    item,
    activity,
    heardAt: heardAt === undefined ? undefined : timeView(heardAt),
    startedAt: timeView(start),
  }));
  return [...own, ...parts.flatMap((part) => part.active ?? [])];
}

/** Returns what a step waits for, other than questions and briefs, which have their own fields. */
function waitOf(open: Attempt[], items: RunView[], status: StepView["status"]): StepView["waitingFor"] {
  const own = open.findLast(({ kind, wait }) => wait && kind !== "person" && kind !== "driver")?.wait;
  if (own || status !== "waiting") return own && waitView(own);
  const queue = items.find(({ unserved }) => unserved)?.unserved;
  return queue ? { queue } : items.flatMap(({ steps }) => steps).find((part) => part.waitingFor)?.waitingFor;
}

/**
 * Counts the items and steps that failed without stopping the run. A run in code that completed has caught its
 * failures.
 */
export function countTolerated({ steps, isPlan }: RunState, status: RunStatus): number | undefined {
  let count = 0;
  for (const step of steps.values()) {
    if (isPlan ? step.isFinal : status === "completed")
      count += step.items ? step.items.failures.size : Number(step.status === "failed");
  }
  return count || undefined;
}

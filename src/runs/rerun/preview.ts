// Previews a rerun with a dry run. The interpreter itself decides what is reused, so the preview cannot disagree with
// it.
import type { JsonObject } from "../../base/json.ts";
import { childPlan } from "../../flow/input.ts";
import { isOwnWork, type UnitId } from "../../flow/names.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { outputText } from "../../views/inspect/runs.ts";
import { Watch } from "../../views/inspect/watch.ts";
import type { WatchedRun } from "../../views/inspect/watched-run.ts";
import { replay } from "../../views/model/reader.ts";
import type { RerunStep } from "../../views/types.ts";
import type { RunWorkspace } from "../../workspace/types.ts";
import { withDryRun } from "../dry-run/index.ts";
import type { Session, StoredInput } from "../session.ts";
import type { Loaded } from "../start.ts";

export interface RerunPreview {
  steps: RerunStep[];
  /** Whether it reuses a command or an agent, either of which may have read or written files. */
  reusesFileWork: boolean;
}

function listSteps(run: WatchedRun, above: string[]): RerunStep[] {
  const steps = [...run.model.state.steps.values()];
  return steps.flatMap(({ id, reuse = { action: "run", why: "waits for a step that runs" } }) => {
    const path = [...above, id];
    const [child, ...others] = run.childrenOf(id);
    const inside = child && others.length === 0 && reuse.action === "partly" ? listSteps(child, path) : [];
    return [{ path, ...reuse } as RerunStep, ...inside];
  });
}

/** A rerun waits for each signal again, so the preview mocks it with the earlier payload as the best guess. */
async function earlierSignals(session: Session, { steps }: Plan, id: string): Promise<JsonObject> {
  const mocks: JsonObject = {};
  for (const step of steps.filter(({ kind, ...rest }) => kind === "signal" && !("output" in rest))) {
    const text = await outputText(session, id, step.id).catch(() => undefined);
    if (text !== undefined) mocks[step.id] = JSON.parse(text);
  }
  return mocks;
}

async function reusesFileWork(kernel: Kernel, id: string, plan: Plan): Promise<boolean> {
  const copies: UnitId[] = [];
  const { state } = await replay(kernel, id, { began: ({ unit, isCopy }) => isCopy && copies.push(unit) });
  for (const [child, { step }] of state.children)
    if (await reusesFileWork(kernel, child, childPlan(plan, step) ?? plan)) return true;
  return copies.some((unit) => mayTouchFiles(plan, unit));
}

function mayTouchFiles(plan: Plan, unit: UnitId): boolean {
  const step = plan.steps.find((each) => each.id === unit.step);
  if (!step || !("unit" in step)) return false;
  const own = isOwnWork(unit) && step.unit.kind === "prompt" ? [step.unit.engine].flat() : [];
  const choices = unit.role === "judge" ? [step.gate?.judge?.engine] : own;
  const isModel = choices.length > 0 && choices.every((each) => plan.engines[each?.name ?? ""]?.kind === "llm");
  return !isModel && (isOwnWork(unit) || unit.role === "check" || unit.role === "until" || unit.role === "judge");
}

export async function previewPlan(
  session: Session,
  loaded: Loaded,
  input: StoredInput,
  workspace?: RunWorkspace,
): Promise<RerunPreview> {
  const mock = await earlierSignals(session, loaded.plan, input.past?.run as string);
  return withDryRun(session, loaded, input, { mock, workspace }, async (kernel, run) => {
    const watch = new Watch(kernel, run);
    await watch.refresh();
    const isReusing = !workspace && (await reusesFileWork(kernel, run, loaded.plan));
    return { steps: listSteps(watch.root, []), reusesFileWork: isReusing };
  });
}

import { formatDuration } from "../../base/duration.ts";
import type { Plan, Step } from "../../plan/plan.ts";
import { directWaits } from "../waits.ts";
import type { StepOutline } from "./views.ts";

/** Returns the steps of a plan as a graph. */
export function outlineOf({ steps }: Plan): StepOutline[] {
  const waits = directWaits(steps);
  const awaited = new Set([...waits.values()].flat());
  let last = [...waits.keys()].filter((id) => !awaited.has(id));
  // `if` steps run one after another, once all the other steps have stopped.
  for (const { id } of steps.filter((step) => step.if)) {
    waits.set(id, last);
    last = [id];
  }
  return steps.map((step) => ({
    id: step.id,
    ...describe(step),
    marks: marksOf(step),
    after: waits.get(step.id) ?? [],
  }));
}

function describe(step: Step): Pick<StepOutline, "kind" | "detail"> {
  if (step.kind === "sleep") return { kind: "sleep", detail: formatDuration(step.ms) };
  if (step.kind === "signal") return { kind: "signal", detail: step.signal };
  if (step.kind === "ask") return { kind: "ask" };
  if (step.kind === "route") return { kind: "route" };
  const { unit } = step;
  if (unit.kind === "command") return { kind: "command" };
  if (unit.kind === "child") return { kind: "child", detail: unit.plan.group ? "group" : unit.plan.name };
  return { kind: "prompt", detail: [...new Set([unit.engine].flat().map(({ name }) => name))].join(", ") };
}

function marksOf(step: Step): string[] {
  const marks = [
    step.condition && "when",
    step.kind === "map" && (step.graph?.needs ? "graph" : "map"),
    step.kind === "unit" && step.repeat && "repeat",
    "gate" in step && step.gate && "gate",
    "unit" in step && step.unit.worktree && "worktree",
    "cleanup" in step && "cleanup",
    step.if && `if ${step.if}`,
  ];
  return marks.filter((mark) => typeof mark === "string");
}

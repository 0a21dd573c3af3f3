// An answer goes into a model's context, so it must not grow with the run.
import type { RunView, StepView } from "../runs/index.ts";

const LISTED = 10;
const LISTS = ["children", "failures", "active", "questions", "briefs"] as const;

type Abridged = StepView & { leftOut?: Partial<Record<(typeof LISTS)[number], number>> };

/** Keeps the first few entries of each of a step's lists, and counts the rest. */
function abridgeStep(step: StepView): Abridged {
  const children = step.children?.toSorted(
    (a, b) => Number(a.status === "completed") - Number(b.status === "completed"),
  );
  const shown: Abridged = { ...step, children };
  for (const name of LISTS) {
    const list = shown[name] ?? [];
    if (list.length <= LISTED) continue;
    Object.assign(shown, {
      [name]: list.slice(0, LISTED),
      leftOut: { ...shown.leftOut, [name]: list.length - LISTED },
    });
  }
  return { ...shown, children: shown.children?.map(abridge) };
}

export function abridge<Run extends RunView>(run: Run): Run {
  return { ...run, steps: run.steps.map(abridgeStep) };
}

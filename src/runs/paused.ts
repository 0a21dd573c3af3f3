import { view } from "../views/inspect/runs.ts";
import type { StepView } from "../views/types.ts";
import type { Session } from "./session.ts";

function withDescendants(steps: StepView[]): StepView[] {
  return steps.flatMap((step) => [step, ...(step.children ?? []).flatMap((child) => withDescendants(child.steps))]);
}

/** Whether a run is waiting for an engine with no unit in flight, so that another process can safely take it over. */
export async function isPaused(session: Session, id: string): Promise<boolean> {
  const steps = withDescendants((await view(session, id, false)).steps);
  return (
    steps.some(({ waitingFor }) => waitingFor?.reason !== undefined) && !steps.some(({ active }) => active?.length)
  );
}

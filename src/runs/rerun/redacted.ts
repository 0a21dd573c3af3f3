import { holdsMark, VALUE_REDACTED } from "../../flow/redacted.ts";
import type { Run } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { view } from "../../views/inspect/runs.ts";
import type { Session } from "../session.ts";

/** For a run that a redacted value has blocked: the step that gave it. A copy of its result would block the rerun too. */
export async function stepThatWasRedacted(session: Session, run: Run, plan: Plan): Promise<string | undefined> {
  const stop = await session.kernel.outcome(run, { values: false });
  if (stop?.data?.error.code !== VALUE_REDACTED) return undefined;
  const { steps } = await view(session, run.id, true);
  const kept = steps.filter(({ id }) => plan.steps.some((step) => step.id === id));
  return kept.find(({ output, status }) => holdsMark(output) || status === "blocked")?.id;
}

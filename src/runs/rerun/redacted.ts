import { hasRedactionMark, VALUE_REDACTED } from "../../flow/redacted.ts";
import type { Run } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { view } from "../../views/inspect/runs.ts";
import type { Session } from "../session.ts";

export async function isBlockedByRedaction({ kernel }: Session, run: Run): Promise<boolean> {
  return (await kernel.outcome(run, { values: false }))?.data?.error.code === VALUE_REDACTED;
}

/** For a run that a redacted value has blocked: the step that gave it. A copy of its result would block the rerun too. */
export async function stepThatWasRedacted(session: Session, run: Run, plan: Plan): Promise<string | undefined> {
  if (!(await isBlockedByRedaction(session, run))) return undefined;
  const { steps } = await view(session, run.id, true);
  const kept = steps.filter(({ id }) => plan.steps.some((step) => step.id === id));
  return kept.find(({ output, status }) => hasRedactionMark(output) || status === "blocked")?.id;
}

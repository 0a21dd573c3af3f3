import type { CommandRequest, Outcome, UnitControl } from "../process/unit.ts";
import type { WorkspaceServices } from "./services.ts";

const TAIL_LINES = 40;

/** Splits a check's feedback into its first line, which gives the reason, and the end of the command's output. */
export function splitFeedback(feedback: string): { why: string; tail: string } {
  const [why = "", ...printed] = feedback.trimEnd().split("\n");
  return { why, tail: printed.slice(-TAIL_LINES).join("\n") };
}

/** Runs a copy's `setup` and returns the failure, if any. `whose` names the copy in the message. */
export async function runSetup(
  services: WorkspaceServices,
  whose: string,
  request: CommandRequest,
  { signal, emit }: UnitControl,
  secrets: string[] = [],
): Promise<(Outcome<never> & { ok: false }) | undefined> {
  // No other machine can reach a copy, so its `setup` need not stop when the run's lease ends.
  const ran = await services.check(request, { signal, emit }, secrets);
  if (!ran.ok) return { ...ran, message: `The ${whose} setup failed: ${ran.message}` };
  if (ran.value.passed) return undefined;
  const { why, tail } = splitFeedback(ran.value.feedback ?? "");
  return { ok: false, reason: "non_zero_exit", message: `The ${whose} setup failed: ${why}`, tail };
}

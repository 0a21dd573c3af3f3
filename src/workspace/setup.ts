import type { CommandRequest, Outcome, UnitControl } from "../process/unit.ts";
import type { Tools } from "./tools.ts";

const TAIL_LINES = 40;

/** The first line of a check's feedback, and the last of what it printed. */
export function splitFeedback(feedback: string): { why: string; tail: string } {
  const [why = "", ...printed] = feedback.trimEnd().split("\n");
  return { why, tail: printed.slice(-TAIL_LINES).join("\n") };
}

/** Runs a copy's `setup`, and gives why it failed. `whose` names the copy in the message. */
export async function runSetup(
  tools: Tools,
  whose: string,
  request: CommandRequest,
  { signal, emit }: UnitControl,
  secrets: string[] = [],
): Promise<(Outcome<never> & { ok: false }) | undefined> {
  // No other machine can reach a copy, so its `setup` need not end with the run's lease.
  const ran = await tools.check(request, { signal, emit }, secrets);
  if (!ran.ok) return { ...ran, message: `The ${whose} setup failed: ${ran.message}` };
  if (ran.value.passed) return undefined;
  const { why, tail } = splitFeedback(ran.value.feedback ?? "");
  return { ok: false, reason: "non_zero_exit", message: `The ${whose} setup failed: ${why}`, tail };
}

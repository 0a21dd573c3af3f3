import { formatDuration } from "../../base/duration.ts";
import { DEFAULT_IDLE_TIMEOUT_MS } from "../../plan/limits.ts";
import type { ProcessExit } from "../../process/host.ts";
import type { EngineRequest, Outcome } from "../../process/unit.ts";
import { type Failed, fail, type Role, withAdvice } from "../conversation.ts";
import { lacksCredit, resetInMessage } from "../faults.ts";
import { excerpt } from "../lenient-json.ts";
import { tokensOf } from "../usage.ts";
import type { Adapter } from "./adapter.ts";
import type { Transcript } from "./transcript.ts";

const INTERRUPTED = 130;
const OWN_SIGN_IN = { how: "run its own log-in command", variables: [] };

export interface FinishedAgent {
  adapter: Adapter;
  request: EngineRequest;
  role: Role;
  env: Record<string, string>;
  exit: ProcessExit;
  transcript: Transcript;
  /** When the process ended, which on adoption may be long ago. */
  at: number;
}

export function outcomeOf(finished: FinishedAgent): Outcome<string> {
  const { exit, transcript } = finished;
  const outcome = failureOf(finished) ?? answerOf(finished);
  if (outcome.ok) return outcome;
  const failed = { ...outcome, tail: `${transcript.tail}\n${exit.tail}`.trim() };
  if (failed.reason === "auth") return withAdvice(failed, adviceOnAccount(finished));
  if (failed.reason === "unavailable") return transcript.worked ? { ...failed, hasProgressed: true } : failed;
  const reset = failed.reason === "llm_rate_limit" ? resetOf(finished) : undefined;
  return reset === undefined ? failed : { ...failed, retryAfterMs: Math.max(0, Math.ceil(reset - Date.now())) };
}

/** Checks both the exit code and the final event, since either can wrongly report success. */
function failureOf({ adapter, request, exit, transcript }: FinishedAgent): Failed | undefined {
  const { title } = adapter;
  const { closing, fault, stuck } = transcript;
  const { timeoutMs = 0 } = request.choice;
  if (exit.timedOut) return fail("timeout", `${title} did not finish within ${formatDuration(timeoutMs)}.`);
  if (exit.wasIdle) {
    const silence = formatDuration(request.idleTimeoutMs ?? DEFAULT_IDLE_TIMEOUT_MS);
    return fail(
      "timeout",
      `${title} was silent for ${silence}, also after a restart. Raise \`idle_timeout\` if its work needs that.`,
    );
  }
  if (exit.spawnError) return fail("spawn_failed", exit.spawnError);
  if (stuck && !closing?.ok)
    return fail(stuck.reason, `${title} got no answer from its model: ${excerpt(stuck.text, 500)}`);

  const interrupted = exit.signal === "SIGINT" || exit.code === INTERRUPTED;
  const reason = fault ?? adapter.reasonForExit?.(exit.code ?? 0) ?? (interrupted ? "aborted" : "non_zero_exit");
  if (closing?.ok === false) return fail(reason, `${title} failed: ${excerpt(closing.text, 500)}`);
  if (exit.code === 0) return undefined;
  return fail(reason, `${title} ${exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`}.`);
}

function answerOf({ adapter: { title, silence }, role, transcript }: FinishedAgent): Outcome<string> {
  const { closing, fault, denied, objects, worked, usage } = transcript;
  if (role.kind === "judge" && objects.size > 1) return fail("validation_error", "The judge gave differing verdicts.");
  if (closing?.text.trim()) return { ok: true, value: closing.text };
  if (denied.size > 0) {
    const tools = excerpt([...denied].join(", "), 300);
    const advice = "List the commands it needs in `allow`.";
    return fail("tool_denied", `${title} gave no answer after it was denied ${tools}. ${advice}`);
  }
  if (silence && !worked && tokensOf(usage) === 0) return silence;
  if (closing) return fail("parse_error", `${title} gave no answer.`);
  return fail(fault ?? "parse_error", `${title} exited without saying that it had finished.`);
}

function adviceOnAccount({
  adapter: { signIn = OWN_SIGN_IN, cloud },
  request,
  env,
  transcript,
}: FinishedAgent): string {
  const engine = `the engine "${request.choice.name}"`;
  const error = `${transcript.stuck?.text ?? ""} ${transcript.closing?.text ?? ""}`;
  if (lacksCredit(error)) return `Add credit to the account of ${engine}, or raise its limit.`;
  const used = cloud?.(env, error);
  if (used) return `Renew the ${used.name} credentials of ${engine}, for example ${used.how}.`;
  const set = signIn.variables.filter((variable) => env[variable]);
  if (set.length > 0) return `Check the key of ${engine} in $${set.join(" and $")}, or ${signIn.how}.`;
  const [usual] = signIn.variables;
  return `To sign in ${engine}, ${signIn.how}, or ${usual ? `set $${usual}` : "check the key that its own settings name"}.`;
}

function resetOf({ transcript: { reset, stuck, closing }, at }: FinishedAgent): number | undefined {
  if (reset?.at !== undefined) return reset.at;
  return reset?.waitMs === undefined ? resetInMessage(stuck?.text ?? closing?.text ?? "", at) : at + reset.waitMs;
}

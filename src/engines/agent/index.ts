import { dirname } from "node:path";
import { DEFAULT_IDLE_TIMEOUT_MS } from "../../plan/limits.ts";
import type { AgentEngine, EngineChoice, LlmSettings } from "../../plan/plan.ts";
import type { Host, ProcessExit, ProcessSpec } from "../../process/host.ts";
import type { EngineRequest, Outcome, PromptRequest, UnitControl } from "../../process/unit.ts";
import { UnitSandbox } from "../../sandbox/unit-sandbox.ts";
import { type Conversation, countdown, fail, onlyReads, type Role, unusableSetting } from "../conversation.ts";
import { keepDenied } from "../denials.ts";
import { excerpt, type Fields } from "../lenient-json.ts";
import { GO_ON, handedBackMessage, ownAnswer, TAKEN_OVER } from "../prompts/messages.ts";
import { recordPrompt } from "../prompts/record.ts";
import type { Adapter, AgentTask } from "./adapter.ts";
import { hasOption } from "./args.ts";
import { Inbox } from "./inbox.ts";
import { Meter } from "./meter.ts";
import { ACTIVITY_LENGTH, AgentMonitor } from "./monitor.ts";
import { outcomeOf } from "./outcome.ts";
import { permissionProblem, permissionsOf } from "./permissions.ts";
import { keepThread, type Thread, threadFor } from "./thread.ts";
import type { Transcript } from "./transcript.ts";

const MIN_COST_LIMIT = 0.000_001;

/**
 * Opens a conversation with an agent. Each message starts one process. State between messages comes only from the
 * processes' output, so that adoption can rebuild it by a replay.
 */
export function agentConversation(
  request: EngineRequest & { engine: AgentEngine },
  adapter: Adapter,
  role: Role,
  control: UnitControl,
  host: Host,
): Conversation {
  const { runId, attempt, cwd, engine, choice } = request;
  const environment = host.environment(request);
  if (!environment.ok) return async () => environment;
  const kept = new Set<string>();
  const given: AgentTask = {
    engine,
    ...permissionsOf(request, role, environment.value),
    model: choice.model,
    settings: usableSettings(adapter, choice, control),
    prompt: "",
    session: undefined,
    cwd,
    env: environment.value,
    bridge: host.bridge,
    state: dirname(dirname(host.folders.of(runId))),
    maxCostUsd: undefined,
    keep: (name, text) => {
      const path = host.folders.keep(runId, name, text, 0o600);
      kept.add(path);
      return path;
    },
  };
  const refusal = permissionProblem(adapter, given) ?? adapter.refusal?.(given);
  if (refusal !== undefined) return async () => fail("spawn_failed", refusal);
  const { sandbox, idleTimeoutMs = DEFAULT_IDLE_TIMEOUT_MS } = request;
  const unitSandbox =
    sandbox &&
    new UnitSandbox(host, {
      request,
      sandbox,
      env: given.env,
      attached: given.folders.read,
      needs: adapter.needs?.(given),
      isReadonly: onlyReads(role),
    });
  const env = unitSandbox?.env ?? given.env;
  const task = { ...given, env };

  const timeLeft = countdown(choice.timeoutMs);
  const meter = new Meter(request, host.folders, adapter.sessionLog, env);
  const inbox = new Inbox(host.folders, request);
  const { handedBack } = inbox;
  // After a takeover, the person's work is the result. The agent is asked again only if the result must fit a schema.
  if (handedBack && role.schema === undefined) return async () => ({ ok: true, value: TAKEN_OVER });
  let thread = handedBack ? { session: handedBack.session, first: "", last: "" } : threadFor(host.folders, request);
  let name = handedBack ? `${request.name}/back` : request.name;
  /** The label distinguishes this message from the unit's earlier ones, which were sent before a person replied. */
  let label = labelOf(name, request);
  /** The history is sent in full to an agent that has lost its conversation. */
  let history = "";

  return async ({ shared, own, followUp = shared + own }) => {
    if (handedBack && history === "") followUp = handedBackMessage(role.schema);
    history += shared + own;
    // Until the model has answered, the CLI may not have saved the message.
    const advance = ({ worked, session, fleeting }: Transcript): void => {
      if (worked) thread = session && !fleeting ? { session, first: thread?.first ?? label, last: label } : undefined;
    };
    const key = { runId, name, attempt };
    let started: ProcessSpec;
    const monitor = new AgentMonitor({
      adapter,
      host,
      control,
      meter,
      key,
      isSandboxed: unitSandbox !== undefined,
      spec(last) {
        if (last) advance(last);
        const prompt =
          (thread ? nextIn(thread, label, followUp) : history) + inbox.messagesFor(key, thread?.session, last);
        recordPrompt(request, control, host, prompt === shared + own ? { shared, own } : { shared: "", own: prompt });
        const { folders = [], ...launch } = adapter.launch({
          ...task,
          prompt,
          session: thread?.session,
          maxCostUsd: maxCostUsd(),
        });
        started = { ...launch, cwd, timeoutMs: timeLeft(), idleMs: idleTimeoutMs ?? undefined, endsDescendants: true };
        return unitSandbox?.wrap(started, [...kept, ...folders]) ?? started;
      },
      review: (exit) => unitSandbox?.review(key, started, exit, control) ?? exit,
      accepts(exit, transcript) {
        inbox.throwIfTakenOver();
        if (inbox.hasNewMessages && !exit.timedOut) return false;
        if (transcript.isSpent && maxCostUsd() !== undefined) return false;
        if (!thread || transcript.worked || !isUnusableConversation(exit, outcomeFor(exit, transcript, 0))) return true;
        control.emit({
          type: "notice",
          text: `${adapter.title} could not go on with its conversation, and starts afresh.`,
        });
        thread = undefined;
        return false;
      },
    });
    // The thread is saved after an abort too, since a spent budget ends the attempt and the next one continues from
    // here.
    const { exit, transcript, at } = await monitor.run().finally(() => {
      advance(meter.transcripts.at(-1) as Transcript);
      keepThread(host.folders, request, thread);
      meter.settle();
      control.counted?.(meter.usage());
    });
    name = `${name}/again`;
    label = `${label}/again`;

    const denied = [...new Set(meter.transcripts.flatMap((each) => each.deniedUnder(task.permissions)))].map((tool) =>
      excerpt(host.redact(tool), 300),
    );
    keepDenied(host.folders, request, denied);
    if (denied.length > 0) control.emit({ type: "denied", tools: denied });
    for (const tool of transcript.denied) {
      control.emit({ type: "notice", text: `${adapter.title} was denied a tool: ${excerpt(tool, ACTIVITY_LENGTH)}` });
    }
    const outcome = outcomeFor(exit, transcript, at);
    if (outcome.ok) history += ownAnswer(outcome.value);
    return { ...outcome, ...meter.read(), ...(denied.length > 0 && { denied }) };
  };

  /**
   * Returns no limit if the engine has `prices`, since Pawl then meters the cost live, or if its `args` set their own.
   */
  function maxCostUsd(): number | undefined {
    const left = choice.prices || hasOption(engine.args, ["--max-budget-usd"]) ? undefined : control.costLeft?.();
    return left !== undefined && Number.isFinite(left) ? Math.max(left, MIN_COST_LIMIT) : undefined;
  }

  function outcomeFor(exit: ProcessExit, transcript: Transcript, at: number): Outcome<string> {
    return outcomeOf({ adapter, request, role, env, exit, transcript, at });
  }
}

function labelOf(name: string, { exchanges = [] }: EngineRequest & Pick<PromptRequest, "exchanges">): string {
  return exchanges.length > 0 ? `${name} ${exchanges.length}` : name;
}

/**
 * Returns the prompt for a continued conversation. An interrupted CLI may drop its last message, so that is repeated.
 */
function nextIn({ first, last }: Thread, name: string, followUp: string): string {
  if (last !== name && last !== `${name}/again`) return followUp;
  return first === name ? GO_ON : `${GO_ON}\n${followUp}`;
}

/** Whether a failure before the model's first reply may mean that the old conversation is missing, damaged or full. */
function isUnusableConversation({ signal }: ProcessExit, outcome: Outcome<string>): boolean {
  return !outcome.ok && !signal && ["non_zero_exit", "parse_error", "context_overflow"].includes(outcome.reason);
}

function usableSettings(adapter: Adapter, { name, llm = {} }: EngineChoice, control: UnitControl): LlmSettings {
  const usable: Fields = {};
  for (const [setting, value] of Object.entries(llm)) {
    if (adapter.uses?.(setting, value)) usable[setting] = value;
    else control.emit(unusableSetting(name, setting));
  }
  return usable;
}

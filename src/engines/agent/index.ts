import { dirname } from "node:path";
import { DEFAULT_IDLE_TIMEOUT_MS } from "../../plan/limits.ts";
import type { AgentEngine, EngineChoice, LlmSettings } from "../../plan/plan.ts";
import type { Host, ProcessExit, ProcessSpec } from "../../process/host.ts";
import type { EngineRequest, Outcome, PromptRequest, UnitControl } from "../../process/unit.ts";
import { Confinement } from "../../sandbox/confine.ts";
import { type Conversation, countdown, fail, onlyReads, type Role, unusableSetting } from "../conversation.ts";
import { keepDenied } from "../denials.ts";
import { excerpt, type Fields } from "../loose.ts";
import { GO_ON, handedBackMessage, ownAnswer, TAKEN_OVER } from "../message.ts";
import { recordPrompt } from "../sent.ts";
import type { Adapter, AgentTask } from "./adapter.ts";
import { hasOption } from "./args.ts";
import { conclude } from "./conclude.ts";
import { ACTIVITY_LENGTH, Follower } from "./follow.ts";
import { Listening } from "./listening.ts";
import { Meter } from "./meter.ts";
import { permissionProblem, rightsOf } from "./rights.ts";
import { keepThread, type Thread, threadFor } from "./thread.ts";
import type { Transcript } from "./transcript.ts";

const SMALLEST_ALLOWANCE = 0.000_001;

/** Each message is one process. All that is remembered between them comes from their output, which adoption replays. */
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
    ...rightsOf(request, role, environment.value),
    model: choice.model,
    settings: usableSettings(adapter, choice, control),
    prompt: "",
    session: undefined,
    cwd,
    env: environment.value,
    bridge: host.bridge,
    state: dirname(dirname(host.folders.of(runId))),
    allowance: undefined,
    keep: (name, text) => {
      const path = host.folders.keep(runId, name, text, 0o600);
      kept.add(path);
      return path;
    },
  };
  const refusal = permissionProblem(adapter, given) ?? adapter.refusal?.(given);
  if (refusal !== undefined) return async () => fail("spawn_failed", refusal);
  const { sandbox, idleTimeoutMs = DEFAULT_IDLE_TIMEOUT_MS } = request;
  const confinement =
    sandbox &&
    new Confinement(host, {
      request,
      sandbox,
      env: given.env,
      attached: given.folders.read,
      needs: adapter.needs?.(given),
      isReadonly: onlyReads(role),
    });
  const env = confinement?.env ?? given.env;
  const task = { ...given, env };

  const timeLeft = countdown(choice.timeoutMs);
  const meter = new Meter(request, host.folders, adapter.journal, env);
  const listening = new Listening(host.folders, request);
  const { handedBack } = listening;
  // The person's work is the result. The agent is asked again only for one that must fit a schema.
  if (handedBack && role.schema === undefined) return async () => ({ ok: true, value: TAKEN_OVER });
  let thread = handedBack ? { session: handedBack.session, first: "", last: "" } : threadFor(host.folders, request);
  let name = handedBack ? `${request.name}/back` : request.name;
  /** Tells this message from an earlier one of the same unit, which had less to say. */
  let label = labelOf(name, request);
  /** All that was said, for an agent that has to start afresh. */
  let story = "";

  return async ({ shared, own, sequel = shared + own }) => {
    if (handedBack && story === "") sequel = handedBackMessage(role.schema);
    story += shared + own;
    // Until the model has answered, the CLI may not have saved the message.
    const advance = ({ worked, session, fleeting }: Transcript): void => {
      if (worked) thread = session && !fleeting ? { session, first: thread?.first ?? label, last: label } : undefined;
    };
    const key = { runId, name, attempt };
    let started: ProcessSpec;
    const follower = new Follower({
      adapter,
      host,
      control,
      meter,
      key,
      isSandboxed: confinement !== undefined,
      spec(last) {
        if (last) advance(last);
        const prompt = (thread ? nextIn(thread, label, sequel) : story) + listening.newsFor(key, thread?.session, last);
        recordPrompt(request, control, host, prompt === shared + own ? { shared, own } : { shared: "", own: prompt });
        const { folders = [], ...launch } = adapter.launch({
          ...task,
          prompt,
          session: thread?.session,
          allowance: allowance(),
        });
        started = { ...launch, cwd, timeoutMs: timeLeft(), idleMs: idleTimeoutMs ?? undefined, leavesNothing: true };
        return confinement?.wrap(started, [...kept, ...folders]) ?? started;
      },
      review: (exit) => confinement?.review(key, started, exit, control) ?? exit,
      accepts(exit, transcript) {
        listening.throwIfTakenOver();
        if (listening.hasNews && !exit.timedOut) return false;
        if (transcript.isSpent && allowance() !== undefined) return false;
        if (!thread || transcript.worked || !isDeadEnd(exit, conclusion(exit, transcript, 0))) return true;
        control.emit({
          type: "notice",
          text: `${adapter.title} could not go on with its conversation, and starts afresh.`,
        });
        thread = undefined;
        return false;
      },
    });
    // After an abort too: a spent budget ends the attempt, and the next goes on from here.
    const { exit, transcript, at } = await follower.run().finally(() => {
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
    const outcome = conclusion(exit, transcript, at);
    if (outcome.ok) story += ownAnswer(outcome.value);
    return { ...outcome, ...meter.read(), ...(denied.length > 0 && { denied }) };
  };

  /** With stated prices its usage is priced as it works, and a limit in the engine's `args` is the user's own. */
  function allowance(): number | undefined {
    const left = choice.prices || hasOption(engine.args, ["--max-budget-usd"]) ? undefined : control.costLeft?.();
    return left !== undefined && Number.isFinite(left) ? Math.max(left, SMALLEST_ALLOWANCE) : undefined;
  }

  function conclusion(exit: ProcessExit, transcript: Transcript, at: number): Outcome<string> {
    return conclude({ adapter, request, role, env, exit, transcript, at });
  }
}

function labelOf(name: string, { exchanges = [] }: EngineRequest & Pick<PromptRequest, "exchanges">): string {
  return exchanges.length > 0 ? `${name} ${exchanges.length}` : name;
}

/** An interrupted CLI may take back its last message, so that is said again. Without its first it has no conversation. */
function nextIn({ first, last }: Thread, name: string, sequel: string): string {
  if (last !== name && last !== `${name}/again`) return sequel;
  return first === name ? GO_ON : `${GO_ON}\n${sequel}`;
}

/** Whether a failure before the model's first answer may be the old conversation's: it is gone, damaged or full. */
function isDeadEnd({ signal }: ProcessExit, outcome: Outcome<string>): boolean {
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

import { dirname } from "node:path";
import type { AgentEngine, EngineChoice, LlmSettings } from "../../plan/plan.ts";
import type { Host, ProcessExit } from "../../process/host.ts";
import type { EngineRequest, Outcome, UnitControl } from "../../process/unit.ts";
import { type Conversation, countdown, fail, type Role, unusableSetting } from "../conversation.ts";
import { excerpt, type Fields } from "../loose.ts";
import { GO_ON, ownAnswer } from "../message.ts";
import type { Adapter, AgentTask } from "./adapter.ts";
import { hasOption } from "./args.ts";
import { conclude } from "./conclude.ts";
import { ACTIVITY_LENGTH, Follower } from "./follow.ts";
import { Meter } from "./meter.ts";
import { earlierThread, keepThread, type Thread } from "./thread.ts";
import type { Transcript } from "./transcript.ts";

// To some agents a bracket ends a rule and can begin another, whether or not it is escaped, and a star matches anything.
const LITERAL_COMMAND = /^[^()*\\\p{Cc}]+$/u;
const SMALLEST_ALLOWANCE = 0.000_001;

/** Each message is one process. All that is remembered between them comes from their output, which adoption replays. */
export function agentConversation(
  request: EngineRequest & { engine: AgentEngine },
  adapter: Adapter,
  role: Role,
  control: UnitControl,
  host: Host,
): Conversation {
  const { runId, attempt, cwd, engine, choice, continues } = request;
  const environment = host.environment(request);
  if (!environment.ok) return async () => environment;
  const env = environment.value;
  const task: AgentTask = {
    engine,
    role: role.kind === "unit" ? { ...role, allow: role.allow.map(commandOf) } : role,
    model: choice.model,
    settings: usableSettings(adapter, choice, control),
    prompt: "",
    session: undefined,
    cwd,
    env,
    bridge: host.bridge,
    state: dirname(dirname(host.folders.of(runId))),
    allowance: undefined,
    keep: (name, text) => host.folders.keep(runId, name, text, 0o600),
  };
  const refusal = unfitCommand(adapter, role) ?? adapter.refusal?.(task);
  if (refusal !== undefined) return async () => fail("spawn_failed", refusal);

  const timeLeft = countdown(choice.timeoutMs);
  const meter = new Meter(request, host.folders, adapter.journal, env);
  let thread = continues === undefined ? undefined : earlierThread(host.folders, request, continues);
  let name = request.name;
  /** All that was said, for an agent that has to start afresh. */
  let story = "";

  return async ({ shared, own, sequel = shared + own }) => {
    story += shared + own;
    // Until the model has answered, the CLI may not have saved the message.
    const advance = ({ worked, session, fleeting }: Transcript): void => {
      if (worked) thread = session && !fleeting ? { session, first: thread?.first ?? name, last: name } : undefined;
    };
    const follower = new Follower({
      adapter,
      host,
      control,
      meter,
      key: { runId, name, attempt },
      spec(last) {
        if (last) advance(last);
        const prompt = thread ? nextIn(thread, name, sequel) : story;
        const launch = adapter.launch({ ...task, prompt, session: thread?.session, allowance: allowance() });
        return { ...launch, cwd, timeoutMs: timeLeft() };
      },
      accepts(exit, transcript) {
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

    for (const tool of transcript.denied) {
      control.emit({ type: "notice", text: `${adapter.title} was denied a tool: ${excerpt(tool, ACTIVITY_LENGTH)}` });
    }
    const outcome = conclusion(exit, transcript, at);
    if (outcome.ok) story += ownAnswer(outcome.value);
    return { ...outcome, ...meter.read() };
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

/** An interrupted CLI may take back its last message, so that is said again. Without its first it has no conversation. */
function nextIn({ first, last }: Thread, name: string, sequel: string): string {
  if (last !== name && last !== `${name}/again`) return sequel;
  return first === name ? GO_ON : `${GO_ON}\n${sequel}`;
}

/** Whether a failure before the model's first answer may be the old conversation's: it is gone, damaged or full. */
function isDeadEnd({ signal }: ProcessExit, outcome: Outcome<string>): boolean {
  return !outcome.ok && !signal && ["non_zero_exit", "parse_error", "context_overflow"].includes(outcome.reason);
}

/** `git log *` says no more than `git log`. */
function commandOf(entry: string): string {
  return entry.trim().replace(/ \*$/, "");
}

function unfitCommand({ title }: Adapter, role: Role): string | undefined {
  const unfit = role.kind === "unit" ? role.allow.find((entry) => !LITERAL_COMMAND.test(commandOf(entry))) : undefined;
  const rule = "Write how the command starts, with no ( ) * or \\ in it: any arguments may follow.";
  return unfit === undefined ? undefined : `${title} cannot be allowed ${JSON.stringify(unfit)}. ${rule}`;
}

function usableSettings(adapter: Adapter, { name, llm = {} }: EngineChoice, control: UnitControl): LlmSettings {
  const usable: Fields = {};
  for (const [setting, value] of Object.entries(llm)) {
    if (adapter.uses?.(setting, value)) usable[setting] = value;
    else control.emit(unusableSetting(name, setting));
  }
  return usable;
}

import { formatDuration } from "../../../base/duration.ts";
import type { AgentEngine, EngineChoice, LlmSettings } from "../../../plan/plan.ts";
import type { AttemptKey, Host, ProcessExit, ProcessSpec } from "../../host.ts";
import type { EngineRequest, Outcome, UnitControl } from "../../types.ts";
import { type Conversation, countdown, fail, type Role, unusableSetting } from "../conversation.ts";
import { excerpt, type Fields, fields, parsed } from "../loose.ts";
import type { Adapter } from "./adapter.ts";
import { claude } from "./claude.ts";
import { describeEvent, Transcript } from "./transcript.ts";

const ADAPTERS: Record<string, Adapter> = { claude };
const ACTIVITY_LENGTH = 120;

interface Ending {
  exit: ProcessExit;
  transcript: Transcript;
  tokens: number;
}

/** Each message is one process. All that is remembered between them comes from their output, which adoption replays. */
export function agentConversation(
  request: EngineRequest,
  engine: AgentEngine,
  role: Role,
  control: UnitControl,
  host: Host,
): Conversation {
  const adapter = ADAPTERS[engine.platform] as Adapter;
  const { runId, attempt, cwd, choice } = request;
  const { model, timeoutMs } = choice;
  const settings = usableSettings(adapter, choice, control);
  const timeLeft = countdown(timeoutMs);
  let name = request.name;
  let session: string | undefined;

  return async ({ shared, own }) => {
    const env = host.environment(request);
    if (!env.ok) return env;
    const launch = adapter.launch({ engine, role, model, settings, prompt: shared + own, session, env: env.value });
    if (!launch.ok) return launch;

    const spec = { ...launch.value, cwd, timeoutMs: timeLeft() };
    const { exit, transcript, tokens } = await follow(adapter, { runId, name, attempt }, spec, control, host);
    name = `${name}/again`;
    session = transcript.session;

    for (const tool of transcript.denied) {
      control.emit({ type: "notice", text: `${adapter.title} was denied a tool: ${excerpt(tool, ACTIVITY_LENGTH)}` });
    }
    const outcome = exit.timedOut
      ? fail("timeout", `${adapter.title} did not finish within ${formatDuration(timeoutMs ?? 0)}.`)
      : conclude(adapter.title, role, exit, transcript);
    if (outcome.ok) return { ...outcome, tokens };
    return { ...outcome, tokens, tail: `${transcript.tail}\n${exit.tail}`.trim() };
  };
}

function usableSettings(adapter: Adapter, { name, llm = {} }: EngineChoice, control: UnitControl): LlmSettings {
  const usable: Fields = {};
  for (const [setting, value] of Object.entries(llm)) {
    if (adapter.uses(setting, value)) usable[setting] = value;
    else control.emit(unusableSetting(name, setting));
  }
  return usable;
}

async function follow(
  adapter: Adapter,
  key: AttemptKey,
  spec: ProcessSpec,
  control: UnitControl,
  host: Host,
): Promise<Ending> {
  let transcript = new Transcript();
  let partial = "";
  let lostTokens = 0;

  const readLine = (line: string): void => {
    const json = parsed(line);
    if (json === undefined) transcript.note(line);
    for (const event of adapter.events(fields(json))) {
      transcript.add(event);
      const text = describeEvent(event);
      if (!text) continue;
      transcript.note(text);
      control.emit({ type: "activity", text: excerpt(text, ACTIVITY_LENGTH) });
    }
  };
  const onStdout = (text: string): void => {
    const lines = text.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() as string;
    for (const line of lines) readLine(line);
  };
  const onRestart = (): void => {
    lostTokens += transcript.tokens;
    transcript = new Transcript();
    partial = "";
  };

  const exit = await host.run(key, spec, control, onStdout, onRestart);
  readLine(partial);
  return { exit, transcript, tokens: lostTokens + transcript.tokens };
}

/** Neither the exit code nor the closing event can be believed alone. */
function conclude(title: string, role: Role, exit: ProcessExit, transcript: Transcript): Outcome<string> {
  const { closing, fault, denied, objects } = transcript;
  if (exit.spawnError) return fail("spawn_failed", exit.spawnError);
  if (closing?.ok === false) return fail(fault ?? "non_zero_exit", `${title} failed: ${excerpt(closing.text, 500)}`);
  if (exit.code !== 0) {
    const how = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`;
    return fail(fault ?? "non_zero_exit", `${title} ${how}.`);
  }
  if (!closing) return fail(fault ?? "parse_error", `${title} exited without saying that it had finished.`);
  if (role.kind === "judge" && objects.size > 1) return fail("validation_error", "The judge gave differing verdicts.");
  if (closing.text.trim()) return { ok: true, value: closing.text };
  if (denied.size === 0) return fail("parse_error", `${title} gave no answer.`);
  const tools = excerpt([...denied].join(", "), 300);
  return fail(
    "tool_denied",
    `${title} gave no answer after it was denied ${tools}. List the commands it needs in \`allow\`.`,
  );
}

import { fail } from "../conversation.ts";
import { fields } from "../loose.ts";
import type { Adapter, AgentTask } from "./adapter.ts";
import { claudeEvents } from "./claude-events.ts";

const HEADLESS = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

const EFFORTS = ["low", "medium", "high", "xhigh", "max"];

// The first two keep the process alive after its answer, and the third moves its work to where no gate looks.
const UNFIT_TOOLS = "ScheduleWakeup,CronCreate,EnterWorktree";

// The project's settings are left out, and safe mode stops hooks and plugins, because any of them can run a command.
// The user's settings stay, since they may say how to sign in.
const READ_ONLY = [
  ...["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"],
  ...["--setting-sources", "user", "--safe-mode", "--strict-mcp-config"],
];

// Left alone, it retries a bad key for three minutes, and with some models gives up on an overload in two seconds.
const RETRIES = {
  CLAUDE_CODE_MAX_RETRIES: "4",
  CLAUDE_CODE_RETRY_WATCHDOG: "1",
  CLAUDE_CODE_RETRY_WATCHDOG_MAX_WAIT_MS: "60000",
};

// A judge answers once, and never from a summary of what it was shown.
const JUDGING = { MAX_STRUCTURED_OUTPUT_RETRIES: "1", DISABLE_COMPACT: "1" };

// A bracket ends a rule and can begin another, whether or not it is escaped, and a star matches anything.
const LITERAL_COMMAND = /^[^()*\\\p{Cc}]+$/u;

export const claude: Adapter = {
  title: "Claude Code",
  uses: (setting, value) => setting === "reasoning_effort" && EFFORTS.includes(String(value)),
  events: claudeEvents,

  launch(task) {
    const { engine, role, model, settings, prompt, session, env } = task;
    const unfit =
      role.kind === "unit" ? role.allow.find((entry) => !LITERAL_COMMAND.test(commandOf(entry))) : undefined;
    if (unfit !== undefined) {
      const rule = "Write how the command starts, with no ( ) * or \\ in it: any arguments may follow.";
      return fail("spawn_failed", `Claude Code cannot be allowed ${JSON.stringify(unfit)}. ${rule}`);
    }
    const argv = [
      engine.bin,
      ...(role.kind === "judge" ? withoutTools(engine.args) : engine.args),
      ...HEADLESS,
      ...permissions(task),
      ...option("--model", model),
      ...option("--effort", settings.reasoning_effort),
      ...option("--resume", session),
    ];
    const ownRetries = env.CLAUDE_CODE_MAX_RETRIES || env.CLAUDE_CODE_RETRY_WATCHDOG;
    // Without `client_composed`, an `@path` anywhere in the data would pull in that file, from any folder.
    const message = { type: "user", client_composed: true, message: { role: "user", content: prompt } };
    return {
      ok: true,
      value: {
        argv,
        env: { ...(!ownRetries && RETRIES), ...env, ...(role.kind === "judge" && JUDGING) },
        stdin: `${JSON.stringify(message)}\n`,
      },
    };
  },
};

/** A unit's schema is not passed, since `--json-schema` takes only an object in an older draft of JSON Schema. */
function permissions({ engine, role }: AgentTask): string[] {
  if (role.kind === "judge") return [...READ_ONLY, "--json-schema", JSON.stringify(role.schema, exactBooleans)];
  const ownMode = engine.args.some((arg) => /^--(permission-mode|dangerously-skip-permissions)(=|$)/.test(arg));
  return [
    ...(ownMode ? [] : ["--permission-mode", "acceptEdits"]),
    ...["--permission-prompts", "none", "--disallowedTools", UNFIT_TOOLS],
    ...role.allow.flatMap((entry) => ["--allowedTools", `Bash(${commandOf(entry)} *)`]),
  ];
}

/** Where a schema says `boolean`, Claude Code turns the string "true" into true before anyone else sees it. */
function exactBooleans(_key: string, part: unknown): unknown {
  return fields(part).type === "boolean" ? { enum: [true, false] } : part;
}

/** `git log *` says no more than `git log`. */
function commandOf(entry: string): string {
  return entry.trim().replace(/ \*$/, "");
}

/** These two options add to their earlier values where others replace them, so a judge must not inherit them. */
function withoutTools(args: string[]): string[] {
  let dropping = false;
  return args.filter((arg) => {
    if (arg.startsWith("-")) dropping = /^--(tools|mcp-config)(=|$)/.test(arg);
    return !dropping;
  });
}

function option(name: string, value: string | undefined): string[] {
  return value === undefined ? [] : [name, value];
}

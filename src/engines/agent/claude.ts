import { TRAITS } from "../../plan/platforms.ts";
import { onlyReads } from "../conversation.ts";
import { fields } from "../lenient-json.ts";
import type { Adapter, AgentTask } from "./adapter.ts";
import { hasOption, option, withoutOptions } from "./args.ts";
import { claudeEvents } from "./claude-events.ts";
import { claudeNeeds, extraSettings } from "./claude-settings.ts";

const HEADLESS = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

const EFFORTS = ["low", "medium", "high", "xhigh", "max"];

// The first two keep the process alive after its answer, and the third moves its work to where no gate looks.
const DISABLED_TOOLS = "ScheduleWakeup,CronCreate,EnterWorktree";

// The project's settings are left out, and safe mode stops hooks and plugins, because any of them can run a command.
// The user's settings stay, since they may say how to sign in.
const WITHOUT_PROJECT = ["--setting-sources", "user", "--safe-mode", "--strict-mcp-config"];
const READ_ONLY = ["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob", ...WITHOUT_PROJECT];
const BYPASS = ["--permission-mode", "bypassPermissions"];

// A background command keeps Claude Code from exiting, and its comment on that command's end would replace the answer.
const FOREGROUND = { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" };

// By default Claude Code retries a server error for three minutes. It reports a long wait only when the watchdog is on.
const RETRIES = { CLAUDE_CODE_MAX_RETRIES: "4", CLAUDE_CODE_RETRY_WATCHDOG: "1" };

// A judge answers once, and never from a summary of what it was shown.
const JUDGING = { MAX_STRUCTURED_OUTPUT_RETRIES: "1", DISABLE_COMPACT: "1" };

// Without this variable, Claude Code refuses to bypass its prompts when it runs as root.
const AS_ROOT = { IS_SANDBOX: "1" };

const CLOUDS = {
  CLAUDE_CODE_USE_BEDROCK: { name: "AWS", how: "with `aws sso login`" },
  CLAUDE_CODE_USE_VERTEX: { name: "Google Cloud", how: "with `gcloud auth application-default login`" },
  CLAUDE_CODE_USE_FOUNDRY: { name: "Azure", how: "with `az login`" },
};

export const claude: Adapter = {
  title: "Claude Code",
  enforcesListed: true,
  signIn: {
    how: "run `claude auth login`",
    variables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
  },
  // Claude Code's settings can also select Bedrock, and then only the text of AWS's error shows that.
  cloud: (env, error) =>
    Object.entries(CLOUDS).find(([variable]) => /^(1|true)$/i.test(env[variable] ?? ""))?.[1] ??
    (/security token|\bAWS\b/.test(error) ? CLOUDS.CLAUDE_CODE_USE_BEDROCK : undefined),
  retries: 4,
  uses: (setting, value) => setting === "reasoning_effort" && EFFORTS.includes(String(value)),
  owns: (line) => "type" in line && "session_id" in line,
  events: claudeEvents,
  needs: claudeNeeds,

  interactive: (session) => ["--resume", session],

  launch(task) {
    const { engine, role, model, settings, prompt, session, env, maxCostUsd } = task;
    const argv = [
      engine.bin,
      // These two options are dropped, because a later value adds to them and does not replace them.
      ...(onlyReads(role) ? withoutOptions(engine.args, ["--tools", "--mcp-config"]) : engine.args),
      ...HEADLESS,
      ...permissions(task),
      ...option("--settings", hasOption(engine.args, ["--settings"]) ? undefined : extraSettings(task)),
      ...option("--model", model),
      ...option("--effort", settings.reasoning_effort),
      // Claude Code reports its cost only when it ends, so it has to enforce the limit itself.
      ...option("--max-budget-usd", maxCostUsd?.toFixed(6)),
      ...option("--resume", session),
    ];
    const ownRetries = env.CLAUDE_CODE_MAX_RETRIES || env.CLAUDE_CODE_RETRY_WATCHDOG;
    // Without `client_composed`, an `@path` anywhere in the data would pull in that file, from any folder.
    const message = { type: "user", client_composed: true, message: { role: "user", content: prompt } };
    return {
      argv,
      env: {
        ...(!ownRetries && RETRIES),
        ...FOREGROUND,
        ...env,
        ...(task.permissions !== "listed" && AS_ROOT),
        ...(role.kind === "judge" && JUDGING),
      },
      stdin: `${JSON.stringify(message)}\n`,
    };
  },
};

/** A unit's schema is not passed, since `--json-schema` takes only an object in an older draft of JSON Schema. */
function permissions({ engine, role, permissions: mode, tools, folders }: AgentTask): string[] {
  if (role.kind === "judge") return [...READ_ONLY, "--json-schema", JSON.stringify(role.schema, exactBooleans)];
  const reads = folders.read.flatMap((folder) => ["--allowedTools", `Read(/${folder}/**)`]);
  if (role.readonly)
    return mode === "sandbox"
      ? [...BYPASS, "--tools", "Read,Grep,Glob,Bash", ...WITHOUT_PROJECT]
      : [...READ_ONLY, ...reads];
  const ownMode = hasOption(engine.args, TRAITS.claude.modeOptions);
  return [
    ...(ownMode ? [] : mode === "listed" ? ["--permission-mode", "acceptEdits"] : BYPASS),
    ...["--permission-prompts", "none", "--disallowedTools", DISABLED_TOOLS],
    ...role.allow.flatMap((command) => ["--allowedTools", `Bash(${command} *)`]),
    ...tools.flatMap((tool) => [
      "--allowedTools",
      tool === "web" ? "WebFetch,WebSearch" : tool.replace("mcp:", "mcp__"),
    ]),
    ...reads,
    ...folders.write.flatMap((folder) => ["--add-dir", folder]),
  ];
}

/** Where a schema says `boolean`, Claude Code turns the string "true" into true before anyone else sees it. */
function exactBooleans(_key: string, part: unknown): unknown {
  return fields(part).type === "boolean" ? { enum: [true, false] } : part;
}

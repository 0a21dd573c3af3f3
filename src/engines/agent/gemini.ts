import { existsSync } from "node:fs";
import { join } from "node:path";
import { TRAITS } from "../../plan/platforms.ts";
import { fail, onlyReads } from "../conversation.ts";
import { fields, string, sum } from "../lenient-json.ts";
import { usageOf } from "../usage.ts";
import type { Adapter, AgentTask } from "./adapter.ts";
import { hasOption, option, withoutOptions } from "./args.ts";
import { geminiEvents, geminiStderr, reasonForExit } from "./gemini-events.ts";
import { asReader, geminiFolderOf, geminiNeeds, isReader, readerVariables, userSettings } from "./gemini-home.ts";
import { findFile } from "./session-log.ts";

const MODE_OPTIONS = TRAITS.gemini.modeOptions;
const GRANTING_OPTIONS = [
  ...MODE_OPTIONS,
  "--skip-trust",
  "--policy",
  "--admin-policy",
  "--allowed-tools",
  "--allowed-mcp-server-names",
];

const READ_ONLY =
  rule({ toolName: "*", decision: "deny", priority: 998 }) +
  rule({ toolName: ["read_file", "list_directory", "glob", "grep_search"], decision: "allow", priority: 999 });

// In plan mode with nobody to ask, Gemini CLI approves its own plan and may then do anything.
const DISABLED_TOOLS = rule({ toolName: ["enter_plan_mode", "exit_plan_mode"], decision: "deny", priority: 999 });

const ABOUT_AT = "In this message a backslash was put before each at-sign. Read the text without that backslash.\n\n";

// This code is preloaded into Gemini CLI for two reasons. The CLI exits without flushing stdout, which loses the end of
// a long answer. It also never reports why its model stopped, so the reason is taken from each reply as it is parsed.
// The CLI relaunches itself, and the second process removes the option so that its commands do not inherit it.
const PRELOAD = `--import=data:text/javascript,${encodeURIComponent(`
  process.stdout._handle?.setBlocking?.(true);
  const { parse } = JSON;
  const { writeSync } = await import("node:fs");
  JSON.parse = (...given) => {
    const value = parse(...given);
    const reason = (value?.response ?? value)?.candidates?.[0]?.finishReason;
    if (reason) writeSync(1, JSON.stringify({ type: "pawl_stop", timestamp: Date.now(), reason }) + "\\n");
    return value;
  };
  const { env } = process;
  if (env.GEMINI_CLI_NO_RELAUNCH) env.NODE_OPTIONS = env.NODE_OPTIONS.replace(/ ?--import=\\S*setBlocking\\S*/, "");
`)}`;

const REPLY_PIECES = {
  where: { type: "message", role: "assistant" },
  member: "content",
  interleaved: '{"type":"pawl_stop"',
};

export const gemini: Adapter = {
  title: "Gemini CLI",
  enforcesListed: true,
  signIn: { how: "run `gemini` and sign in", variables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"] },
  retries: 2,
  owns: (line) => "type" in line && "timestamp" in line && !("uuid" in line) && !("sessionID" in line),
  events: geminiEvents,
  stderr: geminiStderr,
  reasonForExit,
  needs: geminiNeeds,
  silence: fail("context_overflow", "Gemini CLI did not call its model, as happens when a prompt is too long."),
  // On SIGINT or SIGTERM, Gemini CLI removes the whole turn from its conversation.
  stopSignal: "SIGKILL",

  refusal({ role, env }) {
    try {
      if (onlyReads(role)) userSettings(env);
      return undefined;
    } catch {
      return `Cannot read ${join(geminiFolderOf(env), "settings.json")} as JSON.`;
    }
  },

  interactive: (session) => ["--resume", session],

  launch(task) {
    const { engine, model, prompt, session, env } = task;
    const argv = [
      ...[engine.bin, ...permissions(task), "--output-format", "stream-json"],
      ...option("--model", model),
      ...option("--resume", session),
    ];
    // Gemini CLI treats any bare `@word` as a file to include, and has no option to turn that off.
    const stdin = prompt.includes("@") ? ABOUT_AT + prompt.replaceAll("@", "\\@") : prompt;
    const given = isReader(task) ? asReader(env) : env;
    const NODE_OPTIONS = `${env.NODE_OPTIONS ?? ""} ${PRELOAD}`.trim();
    return {
      argv,
      env: { ...given, NODE_OPTIONS, ...(task.permissions !== "listed" && { GEMINI_SANDBOX: "false" }) },
      stdin,
      pieces: REPLY_PIECES,
    };
  },

  sessionLog: {
    find: (session, env) =>
      [env, readerVariables(env)]
        .map((each) => findFile(geminiFolderOf(each), ["tmp", "*", "chats"], session.slice(0, 8)))
        .find(Boolean),
    part({ id, tokens }) {
      if (!tokens) return undefined;
      const { input, cached, total } = fields(tokens);
      const counts = { input: sum(input) - sum(cached), cacheRead: cached, output: sum(total) - sum(input) };
      return { id: string(id), usage: usageOf(counts) };
    },
  },
};

/** Formats a policy rule. JSON's strings, numbers and lists are also valid TOML. */
function rule(keys: object): string {
  const lines = Object.entries(keys).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  return `[[rule]]\n${lines.join("")}`;
}

function permissions(task: AgentTask): string[] {
  const {
    engine: { args },
    role,
    env,
    keep,
    permissions: mode,
    tools,
    folders,
  } = task;
  const included = [...folders.read, ...folders.write].flatMap((folder) => ["--include-directories", folder]);
  if (role.kind === "judge" || isReader(task)) {
    const policy = keep("policy.toml", READ_ONLY);
    return [
      ...withoutOptions(args, GRANTING_OPTIONS),
      // `--admin-policy` outranks the user's settings, but is ignored on a machine that has policies of its own.
      ...["--admin-policy", policy, "--policy", policy, "--approval-mode", "default"],
      ...["--extensions", "none", "--allowed-mcp-server-names", "none"],
      ...included,
    ];
  }
  const commands = role.allow.map((commandPrefix) =>
    rule({ toolName: "run_shell_command", commandPrefix, decision: "allow", priority: 0 }),
  );
  const web = rule({
    toolName: "web_fetch",
    decision: tools.includes("web") ? "allow" : "deny",
    priority: 0,
    modes: ["autoEdit"],
  });
  const servers = tools.flatMap((tool) =>
    tool === "web" ? [] : rule({ mcpName: tool.slice("mcp:".length), toolName: "*", decision: "allow", priority: 0 }),
  );
  // Any `--policy` takes the place of the user's own policies.
  const userPolicies = join(geminiFolderOf(env), "policies");
  return [
    ...args,
    "--skip-trust",
    ...(hasOption(args, MODE_OPTIONS) ? [] : ["--approval-mode", mode === "listed" ? "auto_edit" : "yolo"]),
    ...included,
    ...["--policy", keep("policy.toml", [DISABLED_TOOLS, web, ...servers, ...commands].join(""))],
    ...option("--policy", existsSync(userPolicies) ? userPolicies : undefined),
  ];
}

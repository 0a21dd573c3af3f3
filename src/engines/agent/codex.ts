import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { FailureReason } from "../../plan/plan.ts";
import { TRAITS } from "../../plan/platforms.ts";
import { homeOf } from "../../sandbox/credentials.ts";
import { textIn } from "../../sandbox/paths.ts";
import { onlyReads } from "../conversation.ts";
import { reasonInMessage, reasonOf } from "../faults.ts";
import { type Fields, fields, records, string, sum } from "../lenient-json.ts";
import { type Usage, usageOf } from "../usage.ts";
import { type Adapter, type AgentEvent, type AgentTask, failure } from "./adapter.ts";
import { hasOption, option, withoutOptions } from "./args.ts";
import { findFile } from "./session-log.ts";

const SANDBOX_OPTIONS = TRAITS.codex.modeOptions;

// Rules can let a command out of the sandbox, and hooks and `notify` run outside it.
const WITHOUT_ESCAPES = ["--ignore-rules", ...settings('approval_policy="never"', "features.hooks=false", "notify=[]")];

const SCRATCH = [".tmp", "tmp", "log", "cache", "shell_snapshots", "thread-writer-locks"];

function homeIn(env: Record<string, string>): string {
  return env.CODEX_HOME || join(homeOf(env), ".codex");
}

export const codex: Adapter = {
  title: "Codex",
  enforcesListed: true,
  signIn: { how: "run `codex login`", variables: ["CODEX_API_KEY"] },
  retries: 2,
  uses: (setting) => setting === "reasoning_effort",

  needs({ engine, env }) {
    const path = homeIn(env);
    return {
      hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com"],
      variables: /^(OPENAI|CODEX)_/,
      settings: [textIn(join(path, "config.toml")), ...engine.args],
      homes: [{ path, state: ["sessions/", "sandboxed/", "auth.json"], scratch: SCRATCH }],
      // Codex keeps its databases next to its settings, where writes from the sandbox are discarded.
      env: { CODEX_SQLITE_HOME: join(path, "sandboxed") },
    };
  },

  interactive: (session) => ["resume", session],

  launch(task) {
    const { engine, model, settings: llm, prompt, session, cwd, env } = task;
    const effort = llm.reasoning_effort && `model_reasoning_effort=${JSON.stringify(llm.reasoning_effort)}`;
    const argv = [
      ...[engine.bin, "exec", "--json"],
      // Codex does not count a subagent's tokens, so subagents are turned off.
      ...settings("features.multi_agent=false"),
      ...withoutOptions(permissions(task), ["--skip-git-repo-check"]),
      // Without `--cd`, a conversation goes on in the folder where it began.
      ...["--skip-git-repo-check", "--cd", cwd],
      ...option("--model", model),
      ...option("-c", effort),
      ...option("resume", session),
      "-",
    ];
    return { argv, env, stdin: prompt };
  },

  owns: ({ type, message }) => /^(thread|turn|item)\./.test(string(type)) || (type === "error" && !!string(message)),

  events(line) {
    switch (line.type) {
      case "thread.started":
        return [{ type: "session", id: string(line.thread_id) }];
      case "item.started":
        return startEvents(fields(line.item));
      case "item.completed":
        return endEvents(fields(line.item));
      case "error":
        return retryEvents(string(line.message));
      case "turn.completed":
        return [{ type: "total", usage: usageIn(fields(line.usage)) }, { type: "finished" }];
      case "turn.failed": {
        const text = string(fields(line.error).message);
        return failure(text, reasonIn(text));
      }
      default:
        return [];
    }
  },

  stderr(line) {
    if (/^Error: .*exceeds the maximum length/.test(line)) return failure(line, "context_overflow");
    const why = /ERROR codex_core::tools::router: error=(patch rejected[^;]*)/.exec(line)?.[1];
    return why ? [{ type: "denied", text: why }] : [];
  },

  sessionLog: {
    find: (session, env) => findFile(homeIn(env), ["sessions", "*", "*", "*"], session),
    part({ payload }) {
      const total = fields(fields(payload).info).total_token_usage;
      return total ? { id: "total", usage: usageIn(fields(total)) } : undefined;
    },
  },
};

function settings(...pairs: string[]): string[] {
  return pairs.flatMap((pair) => ["-c", pair]);
}

function foldersAbove(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersAbove(dirname(folder))];
}

/**
 * Marks the project as untrusted, since Codex would otherwise load instructions and MCP servers from
 * `.codex/config.toml`.
 */
function withoutProject(cwd: string): string[] {
  const folders = foldersAbove(existsSync(cwd) ? realpathSync(cwd) : cwd).map(
    (each) => `${JSON.stringify(each)}={trust_level="untrusted"}`,
  );
  return settings(`projects={${folders.join(",")}}`, "project_doc_max_bytes=0", "skills.include_instructions=false");
}

/** `allow` is ignored. Codex runs any command inside its own sandbox, and a rule would let a command out of it. */
function permissions({ engine: { args }, role, cwd, permissions: mode, folders }: AgentTask): string[] {
  const own = onlyReads(role) ? "read-only" : "workspace-write";
  const sandbox = ["--sandbox", mode === "listed" ? own : "danger-full-access"];
  if (onlyReads(role)) {
    return [
      ...withoutOptions(args, [...SANDBOX_OPTIONS, "--add-dir", "--trust"]),
      ...sandbox,
      ...WITHOUT_ESCAPES,
      ...withoutProject(cwd),
    ];
  }
  if (hasOption(args, SANDBOX_OPTIONS)) return args;
  return [
    ...sandbox,
    ...folders.write.flatMap((folder) => ["--add-dir", folder]),
    ...settings('approval_policy="never"'),
    ...args,
  ];
}

function usageIn(usage: Fields): Usage {
  const { cached_input_tokens: cacheRead, cache_write_input_tokens: cacheWrite, output_tokens: output } = usage;
  return usageOf({ input: sum(usage.input_tokens) - sum(cacheRead, cacheWrite), cacheRead, cacheWrite, output });
}

function describeItem({ type, command, changes, server, tool, query }: Fields): string | undefined {
  if (type === "command_execution") return string(command).replace(/^\S+ -l?c /, "");
  if (type === "mcp_tool_call") return `${string(server)} ${string(tool)}`;
  if (type === "web_search") return `search ${string(query)}`;
  if (type !== "file_change") return undefined;
  return records(changes)
    .map(({ kind, path }) => `${string(kind)} ${string(path)}`)
    .join(", ");
}

function startEvents(item: Fields): AgentEvent[] {
  const text = describeItem(item);
  return text === undefined ? [] : [{ type: "tool", text }, { type: "reply" }];
}

function endEvents(item: Fields): AgentEvent[] {
  if (item.type === "agent_message") return [{ type: "reply" }, { type: "said", text: string(item.text) }];
  const [text = "", problem] = [describeItem(item), string(fields(item.error).message)];
  if (item.status === "declined" || problem.includes("requires approval")) return [{ type: "denied", text }];
  return item.status === "failed" ? [{ type: "tool_error", text: problem || `${text} failed` }] : [];
}

function retryEvents(text: string): AgentEvent[] {
  if (!text.startsWith("Reconnecting")) return [];
  // Codex falls back from a WebSocket to HTTP after a few retries, so those retries are not limited.
  const reason = /wss?:\/\/|websocket/i.test(text) ? undefined : (reasonIn(text) ?? "unavailable");
  return [{ type: "retry", text, reason }];
}

/** Classifies a failure by its message, which is all that Codex reports. */
function reasonIn(text: string): FailureReason | undefined {
  const status = /\bstatus:? (\d{3})\b/.exec(text)?.[1];
  if (status) return reasonOf(Number(status), text);
  // For HTTP 400, Codex reports only the body.
  return text.includes("invalid_request_error") ? reasonOf(400, text) : reasonInMessage(text);
}

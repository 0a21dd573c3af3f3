// Gemini CLI reads GEMINI.md in any folder that it trusts, and works in no other unless its settings turn trust off. It
// also lets a unit write to the memories in its home. So an agent that only reads has a home of its own.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "dotenv";
import { replaceFile } from "../../base/files.ts";
import type { Needs } from "../../sandbox/needs.ts";
import { textIn } from "../../sandbox/paths.ts";
import { onlyReads } from "../conversation.ts";
import { type Fields, fields } from "../lenient-json.ts";
import type { AgentTask } from "./adapter.ts";
import { GOOGLE_CLOUD, withClouds } from "./clouds.ts";
import { readSettings } from "./jsonc.ts";

const SIGN_IN = ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "installation_id"];

type Env = Record<string, string>;

export function geminiFolderOf(env: Env): string {
  return join(env.GEMINI_CLI_HOME || (env.HOME ?? homedir()), ".gemini");
}

/**
 * Points Gemini CLI at the read-only agent's home. That is kept out of Pawl's state, since conversations are not
 * redacted.
 */
export function readerVariables(env: Env): Env {
  return { GEMINI_CLI_HOME: join(geminiFolderOf(env), "tmp", "pawl-readonly") };
}

export function userSettings(env: Env): Fields {
  const path = join(geminiFolderOf(env), "settings.json");
  return existsSync(path) ? readSettings(path) : {};
}

/**
 * Creates the read-only agent's home with the user's settings and log-in, and returns the environment that selects it.
 */
export function asReader(env: Env): Env {
  const [users, own] = [geminiFolderOf(env), geminiFolderOf(readerVariables(env))];
  mkdirSync(own, { recursive: true, mode: 0o700 });
  // Missing files are linked too. A token refresh replaces its link with a file, which must not outlast a log-out.
  for (const name of SIGN_IN) {
    const draft = join(own, `${name}.${randomUUID()}`);
    symlinkSync(join(users, name), draft);
    renameSync(draft, join(own, name));
  }
  const { security, context, ...rest } = userSettings(env);
  const fileFiltering = { ...fields(fields(context).fileFiltering), respectGeminiIgnore: false };
  const settings = {
    ...rest,
    security: { ...fields(security), folderTrust: { enabled: false } },
    // With a `.geminiignore` the work could hide a file from its judge.
    context: { ...fields(context), fileFiltering },
  };
  replaceFile(join(own, "settings.json"), JSON.stringify(settings), { mode: 0o600 });
  return { ...userVariables(env), ...env, ...readerVariables(env), GEMINI_CLI_TRUST_WORKSPACE: "false" };
}

/** Reads Gemini CLI's variables from the user's env file. */
function userVariables(env: Env): Env {
  const file = [join(geminiFolderOf(env), ".env"), join(geminiFolderOf(env), "../.env")].find(existsSync);
  const variables = Object.entries(file ? parse(readFileSync(file)) : {});
  return Object.fromEntries(variables.filter(([name]) => /^(GEMINI|GOOGLE)_/.test(name) && !(name in env)));
}

/**
 * Whether the agent gets the separate home. A sandboxed read-only unit does not, since it could run no git from there.
 */
export function isReader({ role, permissions }: AgentTask): boolean {
  return role.kind === "judge" || (onlyReads(role) && permissions !== "sandbox");
}

export function geminiNeeds(task: AgentTask): Needs {
  const { env } = task;
  const [path, variables] = [geminiFolderOf(env), userVariables(env)];
  const readers = readerVariables(env).GEMINI_CLI_HOME as string;
  const usesVertex =
    { ...variables, ...env }.GOOGLE_GENAI_USE_VERTEXAI === "true" ||
    textIn(join(path, "settings.json")).includes('"vertex-ai"');
  const needs: Needs = {
    hosts: ["generativelanguage", "cloudcode-pa", "oauth2", "www"].map((name) => `${name}.googleapis.com`),
    variables: /^(GEMINI_|GOOGLE_(API_KEY|GEMINI_|VERTEX_|GENAI_)|CODE_ASSIST_)/,
    homes: [{ path, state: ["tmp/", ...SIGN_IN], scratch: ["history"] }],
    // Gemini CLI keeps programs in the same folder as its conversations, and the judges' home is there too.
    protect: [join(path, "tmp/bin"), ...(isReader(task) ? [] : [readers])],
    env: variables,
  };
  return withClouds(needs, usesVertex ? [GOOGLE_CLOUD] : [], env);
}

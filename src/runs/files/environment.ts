// A run stores the environment that it started with, so that it behaves the same when it is answered from another
// shell.
import { createHmac, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceFile } from "../../base/files.ts";
import { BlockedError } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Environment } from "../../project/home.ts";
import { redact } from "../../secrets/redactor.ts";
import { isNamedAsSecret } from "../../secrets/variables.ts";
import { secretValues } from "../credentials.ts";
import type { Session } from "../session.ts";

/**
 * These variables belong to a terminal, a login, a shell, an editor or Pawl itself, so they always come from the
 * caller.
 */
const CALLER_VARIABLE = new RegExp(
  `^(${[
    "TERM|TERM_\\w+|TERMINAL_\\w+|COLORTERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|TMUX\\w*|STY|WINDOW\\w*|ITERM_\\w+|KITTY_\\w+|WT_\\w+",
    "SSH_\\w+|GPG_\\w+|KRB5CCNAME|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_\\w+|XDG_(SESSION_\\w+|RUNTIME_DIR)|TMPDIR|TMP|TEMP",
    "_|PWD|OLDPWD|SHLVL|\\w+_SESSION_(ID|KEY)|GIT_ASKPASS|VSCODE_\\w+",
    "PAWL_(HOME|DATABASE_URL|DEBUG)",
  ].join("|")})$`,
);

interface StoredEnvironment {
  variables: Record<string, string>;
  salt: string;
  /** The salted hash of each variable that holds a secret, by name. */
  secrets: Record<string, string>;
}

function fileOf({ runsFolder }: Session, id: string): string {
  return join(runsFolder, id, "environment.json");
}

function read(session: Session, id: string): StoredEnvironment | undefined {
  const file = fileOf(session, id);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

function write(session: Session, id: string, stored: StoredEnvironment): void {
  const file = fileOf(session, id);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, JSON.stringify(stored), { mode: 0o600, flush: true });
}

function hashOf(salt: string, value: string | undefined): string | undefined {
  return value === undefined ? undefined : createHmac("sha256", salt).update(value).digest("hex");
}

function storableVariables(env: Environment): [name: string, value: string][] {
  return Object.entries(env).filter(
    (pair): pair is [string, string] => pair[1] !== undefined && !CALLER_VARIABLE.test(pair[0]),
  );
}

export function storeEnvironment(session: Session, id: string, plan: Plan, env = session.env): void {
  const stored: StoredEnvironment = { variables: {}, salt: randomBytes(16).toString("hex"), secrets: {} };
  const secrets = secretValues(env, plan);
  for (const [name, value] of storableVariables(env)) {
    if (redact(value, secrets) === value && !isNamedAsSecret(name, value)) stored.variables[name] = value;
    else stored.secrets[name] = hashOf(stored.salt, value) as string;
  }
  write(session, id, stored);
}

/** Copies the stored environment to a run that continues another's work. */
export function inheritEnvironment(session: Session, from: string, to: string): void {
  const stored = read(session, from);
  if (stored) write(session, to, stored);
}

export function removeEnvironment(session: Session, id: string): void {
  rmSync(fileOf(session, id), { force: true });
}

function differingSecrets({ salt, secrets }: StoredEnvironment, env: Environment): string[] {
  return Object.keys(secrets).filter((name) => hashOf(salt, env[name]) !== secrets[name]);
}

/**
 * Returns the environment for a run's units, with an error to block on if one of its secrets is missing or different.
 */
export function environmentOf(session: Session, id: string): { env: Environment; fault?: BlockedError } {
  const { env } = session;
  const stored = read(session, id);
  if (!stored) return { env };
  const callers = Object.entries(env).filter(
    ([name]) => CALLER_VARIABLE.test(name) || Object.hasOwn(stored.secrets, name),
  );
  const names = differingSecrets(stored, env);
  const message = `The run started with a secret in ${names.join(", ")}, which is missing here or has another value`;
  const hint = `Any answer that you gave is stored. Set the variable to its old value or to a new one, then resume.`;
  const fault = names.length > 0 ? new BlockedError(message, { code: "ENV_CHANGED", hint }) : undefined;
  return { env: { ...stored.variables, ...Object.fromEntries(callers) }, fault };
}

/** Merges the caller's variables into the stored environment on a resume. Returns notices for the user. */
export function adoptEnvironment(session: Session, id: string, plan: Plan): string[] {
  const { env } = session;
  const stored = read(session, id);
  if (!stored) return [];
  const changed = storableVariables(env).filter(
    ([name, value]) => !Object.hasOwn(stored.secrets, name) && stored.variables[name] !== value,
  );
  const names = [...changed.map(([name]) => name), ...differingSecrets(stored, env)].sort();
  if (names.length === 0) return [];
  storeEnvironment(session, id, plan, { ...stored.variables, ...env });
  return [`These variables differ from the run's, and yours are used from here on: ${names.join(", ")}`];
}

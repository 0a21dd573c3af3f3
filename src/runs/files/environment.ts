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

function hashOf(salt: string, value: string | undefined): string | undefined {
  return value === undefined ? undefined : createHmac("sha256", salt).update(value).digest("hex");
}

function ownOf(env: Environment): [name: string, value: string][] {
  return Object.entries(env).filter(
    (pair): pair is [string, string] => pair[1] !== undefined && !CALLER_VARIABLE.test(pair[0]),
  );
}

export function keepEnvironment(session: Session, id: string, plan: Plan, env = session.env): void {
  const kept: StoredEnvironment = { variables: {}, salt: randomBytes(16).toString("hex"), secrets: {} };
  const secrets = secretValues(env, plan);
  for (const [name, value] of ownOf(env)) {
    if (redact(value, secrets) === value && !isNamedAsSecret(name, value)) kept.variables[name] = value;
    else kept.secrets[name] = hashOf(kept.salt, value) as string;
  }
  const file = fileOf(session, id);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, JSON.stringify(kept), { mode: 0o600, flush: true });
}

/** Copies the stored environment to a run that continues another's work. */
export function inheritEnvironment(session: Session, from: string, to: string): void {
  const kept = read(session, from);
  if (!kept) return;
  mkdirSync(dirname(fileOf(session, to)), { recursive: true, mode: 0o700 });
  replaceFile(fileOf(session, to), JSON.stringify(kept), { mode: 0o600, flush: true });
}

export function forgetEnvironment(session: Session, id: string): void {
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
  const kept = read(session, id);
  if (!kept) return { env };
  const callers = Object.entries(env).filter(
    ([name]) => CALLER_VARIABLE.test(name) || Object.hasOwn(kept.secrets, name),
  );
  const names = differingSecrets(kept, env);
  const message = `The run started with a secret in ${names.join(", ")}, which is missing here or has another value`;
  const hint = `Any answer that you gave is stored. Set it as it was, or as it should be from now on, and resume.`;
  const fault = names.length > 0 ? new BlockedError(message, { code: "ENV_CHANGED", hint }) : undefined;
  return { env: { ...kept.variables, ...Object.fromEntries(callers) }, fault };
}

/** Merges the caller's variables into the stored environment on a resume. Returns notices for the user. */
export function adoptEnvironment(session: Session, id: string, plan: Plan): string[] {
  const { env } = session;
  const kept = read(session, id);
  if (!kept) return [];
  const changed = ownOf(env).filter(
    ([name, value]) => !Object.hasOwn(kept.secrets, name) && kept.variables[name] !== value,
  );
  const names = [...changed.map(([name]) => name), ...differingSecrets(kept, env)].sort();
  if (names.length === 0) return [];
  keepEnvironment(session, id, plan, { ...kept.variables, ...env });
  return [`These variables differ from the run's, and yours are used from here on: ${names.join(", ")}`];
}

import { dirname, join } from "node:path";
import type { Secrets } from "../plan/secrets.ts";
import { runAttempt } from "./attempt.ts";
import { check, command, type Machine } from "./command.ts";
import { Environments } from "./environment.ts";
import { RunFolders, spoolsOf } from "./files.ts";
import type { Host } from "./host.ts";
import { KeeperClient } from "./keeper/client.ts";
import { guard } from "./secrets/guard.ts";
import { redact } from "./secrets/redactor.ts";
import { Vault } from "./secrets/vault.ts";
import type { Units } from "./types.ts";
import type { GitWorktrees } from "./worktrees/index.ts";

export interface UnitsOptions {
  /** Holds a folder for each run. */
  folder: string;
  /** The caller's environment. */
  env: Record<string, string | undefined>;
  /** The path of the bundled keeper. */
  keeper: string;
}

export interface LocalUnits extends Units {
  /** What engines are given, for a unit with no secrets. */
  host: Host;
  /** All that can be done with worktrees, also outside a run. */
  openWorktrees(): Promise<GitWorktrees>;
  /** Starts the keeper now, so that it boots while the caller does other work. */
  warm(): void;
  /** Lets the keeper go. It finishes what it holds. */
  close(): void;
}

export function createUnits({ folder, env, keeper: entry }: UnitsOptions): LocalUnits {
  const keeper = new KeeperClient(entry, env);
  const folders = new RunFolders(folder);
  const environments = new Environments(env, folders);
  const vault = new Vault(env);
  const machine: Machine = { keeper, folders, environments, vault };
  const hostFor = (secrets: string[]): Host => ({
    env,
    folders,
    bridge: join(dirname(entry), "acp.cjs"),
    environment: (request) => environments.ofAgent(request),
    redact: (text) => redact(text, secrets),
    diff: async (cwd, base) => (await import("./git.ts")).diff(folders, base, { cwd, env, secrets }),
    run: async (key, spec, control, listener) => {
      const spools = spoolsOf(folders.of(key.runId), key);
      return runAttempt({ keeper, spools, spec, secrets, control, stdout: listener ? "stream" : "result", listener });
    },
  });
  let worktrees: Promise<GitWorktrees> | undefined;
  const openWorktrees = (): Promise<GitWorktrees> =>
    (worktrees ??= import("./worktrees/index.ts").then(({ GitWorktrees }) => new GitWorktrees(machine, env)));
  return {
    host: hostFor([]),
    openWorktrees,
    worktrees: {
      cut: async (...given) => (await openWorktrees()).cut(...given),
      enter: async (...given) => (await openWorktrees()).enter(...given),
      leave: async (...given) => (await openWorktrees()).leave(...given),
      land: async (...given) => (await openWorktrees()).land(...given),
    },
    command: (request, control) => command(machine, request, control),
    check: (request, control) => check(machine, request, control),
    prompt: async (request, control) =>
      guard(vault, hostFor, request, control, (await import("./engines/index.ts")).prompt),
    judge: async (request, control) =>
      guard(vault, hostFor, request, control, (await import("./engines/index.ts")).judge),
    async snapshot(runId, cwd, hidden?: Secrets) {
      const { secrets } = vault.open({ env: {}, secrets: hidden });
      return (await import("./git.ts")).snapshot(folders, runId, { cwd, env, secrets });
    },
    warm: () => keeper.warm(),
    close: () => keeper.close(),
  };
}

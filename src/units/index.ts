import { dirname, join } from "node:path";
import { runAttempt } from "./attempt.ts";
import { check, command, type Machine } from "./command.ts";
import { Environments } from "./environment.ts";
import { RunFolders, spoolsOf } from "./files.ts";
import type { Host } from "./host.ts";
import { KeeperClient } from "./keeper/client.ts";
import type { Units } from "./types.ts";

export { readLog } from "./logs.ts";
export { endProcesses } from "./stop.ts";

export interface UnitsOptions {
  /** Holds a folder for each run. */
  folder: string;
  /** The caller's environment. */
  env: Record<string, string | undefined>;
  /** The path of the bundled keeper. */
  keeper: string;
}

export interface LocalUnits extends Units {
  /** What engines are given. */
  host: Host;
  /** Starts the keeper now, so that it boots while the caller does other work. */
  warm(): void;
  /** Lets the keeper go. It finishes what it holds. */
  close(): void;
}

export function createUnits({ folder, env, keeper: entry }: UnitsOptions): LocalUnits {
  const keeper = new KeeperClient(entry, env);
  const folders = new RunFolders(folder);
  const environments = new Environments(env, folders);
  const machine: Machine = { keeper, folders, environments };
  const host: Host = {
    env,
    folders,
    bridge: join(dirname(entry), "acp.cjs"),
    environment: (request) => environments.ofAgent(request),
    diff: async (runId, cwd, base) => (await import("./git.ts")).diff(folders, runId, { cwd, env }, base),
    run: async (key, spec, control, listener) => {
      const spools = spoolsOf(folders.of(key.runId), key);
      return runAttempt({ keeper, spools, spec, control, stdout: listener ? "stream" : "result", listener });
    },
  };
  return {
    host,
    command: (request, control) => command(machine, request, control),
    check: (request, control) => check(machine, request, control),
    prompt: async (request, control) => (await import("./engines/index.ts")).prompt(request, control, host),
    judge: async (request, control) => (await import("./engines/index.ts")).judge(request, control, host),
    snapshot: async (runId, cwd) => (await import("./git.ts")).snapshot(folders, runId, { cwd, env }),
    warm: () => keeper.warm(),
    close: () => keeper.close(),
  };
}

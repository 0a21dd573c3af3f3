import type { Config } from "../config.ts";
import { DEFAULT_MAP_ITEMS, DEFAULT_MAX_CONCURRENCY } from "../limits.ts";
import type { Plan } from "../plan.ts";
import type { Asset } from "../resolver.ts";
import type { Location, SourceFile } from "../source.ts";
import type { Defaults } from "../syntax/format.ts";
import { readArgv } from "./commands.ts";
import type { Composer } from "./compose.ts";
import { Engines, type Machine } from "./engines.ts";
import { checkAllowList } from "./permissions.ts";
import type { Scope } from "./scope.ts";
import { readTimeout } from "./values.ts";

/** Everything that compiling one file needs. */
export interface CompileContext {
  source: SourceFile;
  machine: Machine;
  composer: Composer;
  sections?: Asset["sections"];
  /** Defers a check until the end, so that its library is loaded only if a file needs it. */
  defer(check: () => Promise<void>): void;
}

/** The part of a plan that comes from the file's text. */
export type Body = Omit<Plan, keyof Head>;
type Head = Pick<Plan, "format" | "name" | "maxConcurrency" | "maxMapItems">;

export function headOf(name: string, { workflow, limits }: Config): Head {
  const maxConcurrency = workflow.maxConcurrency ?? DEFAULT_MAX_CONCURRENCY;
  return { format: 1, name, maxConcurrency, maxMapItems: limits.mapItems ?? DEFAULT_MAP_ITEMS };
}

/** Creates the scope for one file. `at` is the location of its defaults. */
export function openScope(
  { source, machine, composer }: CompileContext,
  params: Scope["params"],
  defaults: Defaults,
  at: Location,
): Scope {
  const engine = defaults.engine === undefined ? undefined : { name: defaults.engine, at: at.in("engine") };
  const timeoutMs = readTimeout(defaults.timeout, at.in("timeout"));
  const setup = defaults.setup === undefined ? undefined : readArgv(defaults.setup, at.in("setup"));
  checkAllowList(defaults.allow ?? [], at.in("allow"));
  return {
    source,
    machine,
    config: machine.config,
    composer,
    engines: new Engines(machine, engine),
    defaults,
    forShowing: machine.forShowing ?? false,
    timeoutMs,
    idleTimeoutMs: readTimeout(defaults.idle_timeout, at.in("idle_timeout")),
    setup: setup && { argv: setup, timeoutMs: timeoutMs ?? undefined },
    params,
    defaultsAt: at,
    steps: new Map(),
    sections: new Map(),
    conversations: new Map(),
    results: new Map(),
  };
}

import type { Config } from "../config.ts";
import type { Command, Param, Schema } from "../plan.ts";
import type { Source } from "../source.ts";
import type { Defaults } from "../syntax/format.ts";
import type { Composer } from "./compose.ts";
import type { Engines, Machine } from "./engines.ts";

/** What the parts of one workflow or task can see while it is frozen. */
export interface Scope {
  source: Source;
  machine: Machine;
  config: Config;
  composer: Composer;
  engines: Engines;
  defaults: Defaults;
  /** The plan is only to be checked or shown. */
  forShowing: boolean;
  /** A task's `redact`. */
  redact?: string[] | undefined;
  /** From `defaults.timeout`. Null is "no limit". */
  timeoutMs: number | null | undefined;
  /** From `defaults.idle_timeout`. */
  idleTimeoutMs: number | null | undefined;
  /** From `defaults.setup`. */
  setup: Command | undefined;
  /** Undefined when they were too broken to read, so that nothing is said against references to them. */
  params: Record<string, Param> | undefined;
  /** Every step in the file, and whether it has `if`. */
  steps: Map<string, { hasIf: boolean }>;
  /** What is known of the result of each step so far. */
  results: Map<string, Schema>;
}

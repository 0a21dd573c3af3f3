import type { Config } from "../config.ts";
import type { Command, Param, Schema } from "../plan.ts";
import type { Location, SourceFile } from "../source.ts";
import type { Defaults, UnitSource } from "../syntax/format.ts";
import type { Section } from "../syntax/sections.ts";
import type { Composer } from "./compose.ts";
import type { Engines, Machine } from "./engines.ts";

/** What the parts of one workflow or task can see while it is frozen. */
export interface Scope {
  source: SourceFile;
  machine: Machine;
  config: Config;
  composer: Composer;
  engines: Engines;
  defaults: Defaults;
  defaultsAt: Location;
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
  /** Every step in the file, whether it has `if` or `cleanup`, and the id of the group that it is in. */
  steps: Map<string, { hasIf: boolean; hasCleanup: boolean; asksForText: boolean; group: string | undefined }>;
  sections: Map<string, Section>;
  /** The prompts so far whose conversations a later step can go on in, with the engine and the model that each names. */
  conversations: Map<string, Pick<UnitSource, "engine" | "model"> & { startedBy: string }>;
  /** The group whose steps are being frozen. */
  group?: string;
  /** Inside a group that a map repeats: what is known of the item. */
  item?: Schema | undefined;
  /** What is known of the result of each step so far. */
  results: Map<string, Schema>;
}

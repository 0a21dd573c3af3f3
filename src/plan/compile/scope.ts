import type { Config } from "../config.ts";
import type { Command, Param, Schema } from "../plan.ts";
import type { Location, SourceFile } from "../source.ts";
import type { Defaults, UnitSource } from "../syntax/format.ts";
import type { Section } from "../syntax/sections.ts";
import type { Composer } from "./compose.ts";
import type { Engines, Machine } from "./engines.ts";

/** The state that is shared while one workflow or task is compiled. */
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
  /** The value of `defaults.timeout`. Null means no limit. */
  timeoutMs: number | null | undefined;
  /** The value of `defaults.idle_timeout`. */
  idleTimeoutMs: number | null | undefined;
  /** The value of `defaults.setup`. */
  setup: Command | undefined;
  /** This is undefined if `params` was too malformed to read. References to params are then not checked. */
  params: Record<string, Param> | undefined;
  /** Every step in the file, whether it has `if` or `cleanup`, and the id of the group that it is in. */
  steps: Map<string, { hasIf: boolean; hasCleanup: boolean; asksForText: boolean; group: string | undefined }>;
  sections: Map<string, Section>;
  /** The earlier prompts whose conversations a step can continue, with each one's engine and model. */
  conversations: Map<string, Pick<UnitSource, "engine" | "model"> & { startedBy: string }>;
  /** The group whose steps are being frozen. */
  group?: string;
  /** The schema of the item, inside a group that a map repeats. */
  item?: Schema | undefined;
  /** The schema of the result of each step so far. */
  results: Map<string, Schema>;
}

import type { Section } from "./sections.ts";

export type AssetKind = "workflow" | "task" | "command" | "script";

export interface File {
  /** Equal for two names of one file. */
  path: string;
  /** The name to show in messages. */
  label: string;
}

export interface Asset extends File {
  kind: AssetKind;
  /** For a workflow that a program wrote: its prose by step id, which then is never read as Markdown. */
  sections?: Map<string, Section>;
}

/** Where the files of a plan come from. The methods throw a PawlError whose hint is the fix. */
export interface Resolver {
  /** The asset that a ref or a relative path names, as seen from a file. */
  find(ref: string, from: File): Asset;
  /** The dotenv file that an `env/<name>` ref names, and the bundles for its secrets. It is never read for a plan. */
  findEnv(ref: string, from: File): { path: string; bundles: string[] };
  /** The folders in which the refs of a file are looked up, in order. */
  bundles(from: File): string[];
  /** Its text, within the limit for a source file. */
  read(file: File): string;
}

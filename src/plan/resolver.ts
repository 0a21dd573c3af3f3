import type { Section } from "./syntax/sections.ts";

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

/** An asset of the library, as a prompt is given it. */
export interface Attachment {
  /** With its bundle, and without a heading. */
  ref: string;
  /** Of the file that holds its text. */
  path: string;
  text: string;
  /** Where its other files are, in words for an agent. */
  folder: string;
  files: string[];
}

export interface EnvFile {
  path: string;
  /** Where its secrets are looked up. */
  bundles: string[];
  /** The names that it sets, if it belongs to an added bundle. */
  addedNames: string[] | undefined;
}

/** Where the files of a plan come from. The methods throw a PawlError whose hint is the fix. */
export interface Resolver {
  /** The asset that a ref or a relative path names, as seen from a file. */
  find(ref: string, from: File): Asset;
  /** The dotenv file that an `env/<name>` ref names. Its values never reach a plan. */
  findEnv(ref: string, from: File): EnvFile;
  attachment(ref: string, from: File): Attachment;
  /** Whether the file belongs to an added bundle. */
  isAdded(file: File): boolean;
  /** The folders in which the refs of a file are looked up, in order. */
  bundles(from: File): string[];
  /** Its text, within the limit for a source file. */
  read(file: File): string;
}

import type { Section } from "./syntax/sections.ts";

export type AssetKind = "workflow" | "task" | "command" | "script";

export interface File {
  /** The real path, so two names for one file have the same path. */
  path: string;
  /** The name to show in messages. */
  label: string;
}

export interface Asset extends File {
  kind: AssetKind;
  /** The instructions by step id, for a workflow that a program generated. They are never parsed as Markdown. */
  sections?: Map<string, Section>;
}

/** An asset of the library that is attached to a prompt. */
export interface Attachment {
  /** The full ref, with its bundle and without a heading. */
  ref: string;
  /** The path of the file that holds the text. */
  path: string;
  text: string;
  /** The location of the asset's other files, worded for an agent. */
  folder: string;
  files: string[];
}

export interface EnvFile {
  path: string;
  /** The folders in which the file's secrets are looked up. */
  bundles: string[];
  /** The names of the variables that the file sets, if it belongs to an added bundle. */
  addedNames: string[] | undefined;
}

/** Finds and reads the files of a plan. On failure, the methods throw a PawlError whose hint is the fix. */
export interface Resolver {
  /** Returns the asset that a ref or a relative path names, as seen from a file. */
  find(ref: string, from: File): Asset;
  /** Returns the dotenv file that an `env/<name>` ref names. Its values never reach a plan. */
  findEnv(ref: string, from: File): EnvFile;
  attachment(ref: string, from: File): Attachment;
  /** Returns whether the file belongs to an added bundle. */
  isAdded(file: File): boolean;
  /** Returns the folders in which the refs of a file are looked up, in order. */
  bundles(from: File): string[];
  /** Returns the file's text, which must be within the size limit for a source file. */
  read(file: File): string;
}

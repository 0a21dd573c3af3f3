import type * as v from "valibot";
import type { Code, Report } from "./report.ts";
import { type Path, type ShapeError, shapeErrorsOf, showPath } from "./syntax/shape.ts";

export interface Position {
  line: number;
  column: number;
}

/** A fix that is slow to compute is given as a function, which is called only if the problem will be shown. */
type Fix = string | (() => string);

export const FILE_START: Position = { line: 1, column: 1 };

/** One file that problems can be reported against. */
export class SourceFile {
  readonly file: string;
  readonly #report: Report;
  readonly #code: Code;

  constructor(file: string, report: Report, code: Code = "WORKFLOW_INVALID") {
    this.file = file;
    this.#report = report;
    this.#code = code;
  }

  error(at: Position | (() => Position), message: string, fix?: Fix, code: Code | "warning" = this.#code): undefined {
    this.#report.add(code, () => ({
      file: this.file,
      ...(typeof at === "function" ? at() : at),
      message,
      ...(fix && { fix: typeof fix === "function" ? fix() : fix }),
    }));
  }

  warn(at: Position, message: string, fix: string): void {
    this.error(at, message, fix, "warning");
  }
}

/** A file's parsed data, with the means to map a path in the data back to the text. */
export interface YamlDocument {
  source: SourceFile;
  value: unknown;
  /** Returns the position of the path, or of its nearest ancestor that exists. */
  locate(path: Path): Position;
  /** Returns a plain scalar as it was typed. */
  written(path: Path): string | undefined;
  shapeErrors: ShapeError[];
}

/**
 * A path in a file's data, at which problems are reported. A message is appended to the path, so "must be a list"
 * becomes "steps must be a list".
 */
export class Location {
  readonly #tree: YamlDocument;
  readonly #path: Path;

  constructor(tree: YamlDocument, path: Path = []) {
    this.#tree = tree;
    this.#path = path;
  }

  in(...path: Path): Location {
    return new Location(this.#tree, [...this.#path, ...path]);
  }

  error(message: string, fix?: Fix, code?: Code | "warning"): undefined {
    const subject = showPath(this.#path) || "The file";
    this.#tree.source.error(() => this.#tree.locate(this.#path), `${subject} ${message}`, fix, code);
  }

  warn(message: string, fix: string): void {
    this.error(message, fix, "warning");
  }

  /** Returns the scalar at this path as text. `1.10` and `007` stay as they were typed. */
  text(value: string | number | boolean): string {
    return typeof value === "string" ? value : (this.#tree.written(this.#path) ?? String(value));
  }

  /**
   * True if a shape error was reported at or below this path. Callers use it to avoid reporting a misspelt key again as
   * a missing one.
   */
  get hasShapeErrors(): boolean {
    return this.#tree.shapeErrors.some(({ path }) => this.#holds(path));
  }

  /** True if the value at this path has the type that its shape declares, so that it is safe to read. */
  get hasValidType(): boolean {
    return !this.#tree.shapeErrors.some(({ path, fatal }) => fatal && this.#holds(path));
  }

  #holds(path: Path): boolean {
    return this.#path.every((part, index) => path[index] === part);
  }
}

function fixFor({ message, fix, input }: ShapeError): string {
  const isQuotedNumber = typeof input === "string" && /^-?\d+(\.\d+)?$/.test(input) && /number|millisec/.test(message);
  if (isQuotedNumber) return "Write it without quotes.";
  return fix ?? (message === "is missing" ? "Add it." : "Change the value.");
}

/** Reports every shape error in the file's data, and returns the location of its root. */
export function checkShape(tree: YamlDocument, shape: v.GenericSchema): Location {
  const root = new Location(tree);
  tree.shapeErrors = shapeErrorsOf(shape, tree.value);
  for (const error of tree.shapeErrors) root.in(...error.path).error(error.message, fixFor(error));
  return root;
}

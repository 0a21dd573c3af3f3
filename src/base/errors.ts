/** A place in a source file, and what is wrong there. Lines and columns count from 1. */
export interface Problem {
  /** The path of the file. */
  file: string;
  /** The line of the problem. */
  line: number;
  /** The column of the problem. */
  column: number;
  /** What is wrong there. */
  message: string;
  /** How to fix the problem. */
  fix?: string;
}

/** The optional details that a `PawlError` is made with. */
export interface ErrorDetails {
  /** What the user should do next, as a command where there is one. */
  hint?: string;
  /** The places in source files that caused the error. */
  problems?: Problem[];
  /** The error that led to this one. */
  cause?: unknown;
}

/**
 * An error that Pawl expects and can explain. Programs may rely on its `code`, but not on its message.
 *
 * @example
 * if (error instanceof PawlError && error.code === "RUN_NOT_FOUND") return null;
 */
export class PawlError extends Error {
  /** The name is `PawlError`, unless a subclass replaces it. */
  override name = "PawlError";
  /** A stable identifier for code to test, such as `RUN_NOT_FOUND`. */
  readonly code: string;
  /** What to do next, as a command where there is one. */
  readonly hint: string | undefined;
  /** The places in source files that caused the error, if there are any. */
  readonly problems: Problem[] | undefined;

  constructor(code: string, message: string, { hint, problems, cause }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.hint = hint;
    this.problems = problems;
  }
}

type ErrorClass = abstract new (...given: never[]) => Error;

/**
 * Makes `instanceof` recognize these errors when another copy of Pawl created them. The CLI and a user's module each
 * have their own copy.
 */
export function brand(classes: Record<string, ErrorClass>): void {
  for (const [name, type] of Object.entries(classes)) {
    const mark = Symbol.for(`pawl.${name}`);
    Object.defineProperty(type.prototype, mark, {});
    Object.defineProperty(type, Symbol.hasInstance, {
      value(this: ErrorClass, value: unknown): boolean {
        return this === type ? mark in Object(value) : Function.prototype[Symbol.hasInstance].call(this, value);
      },
    });
  }
}

brand({ PawlError });

/** Returns a `catch` handler that ignores errors with this code and rethrows all others. */
export function except(code: string): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof PawlError) || error.code !== code) throw error;
  };
}

/** An error as plain data, for JSON replies. */
export type SerializedError = Pick<PawlError, "code" | "message" | "hint" | "problems">;

export function serializeError(thrown: unknown): SerializedError {
  const { code, message, hint, problems } =
    thrown instanceof PawlError ? thrown : new PawlError("INTERNAL", messageOf(thrown));
  return { code, message, hint, problems };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

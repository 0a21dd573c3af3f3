/** A place in a source file, and what is wrong there. Lines and columns count from 1. */
export interface Problem {
  file: string;
  line: number;
  column: number;
  message: string;
  /** How to mend it. */
  fix?: string;
}

export interface ErrorDetails {
  /** What to do next, as a command where there is one. */
  hint?: string;
  problems?: Problem[];
  cause?: unknown;
}

/** An error that Pawl expects and can explain. Programs may rely on its code. */
export class PawlError extends Error {
  override name = "PawlError";
  readonly code: string;
  readonly hint: string | undefined;
  readonly problems: Problem[] | undefined;

  constructor(code: string, message: string, { hint, problems, cause }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.hint = hint;
    this.problems = problems;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

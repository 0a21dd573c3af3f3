import { PawlError, type Problem } from "../base/errors.ts";

/** When a file has problems of several kinds, the error takes the code that comes first in this list. */
const CODES = [
  "CONFIG_INVALID",
  "PARAMS_INVALID",
  "MOCK_INVALID",
  "WORKFLOW_INVALID",
  "COMPOSITION_INVALID",
  "INPUT_BINDING_INVALID",
  "NOT_FOUND",
  "ASSET_UNREADABLE",
  "NO_ENGINE",
  "NO_SANDBOX",
] as const;
export const MAX_PROBLEMS = 100;

export type Code = (typeof CODES)[number];

function show({ file, line, column, message, fix }: Problem): string {
  return `${file}:${line}:${column}: ${message}${fix ? `\n  ${fix}` : ""}`;
}

/** Files stay in the order in which they were met, and each file's problems are put in reading order. */
function inOrder(found: Map<string, Problem>): Problem[] {
  const problems = [...found.values()];
  const files = problems.map(({ file }) => file);
  return problems.sort(
    (a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line || a.column - b.column,
  );
}

/** Gathers every problem in a tree of files, so that the author sees them all at once. */
export class Report {
  /**
   * This also counts duplicates and errors past the limit, so that a caller can tell whether an operation added any.
   */
  errorCount = 0;
  readonly #codes = new Set<Code>();
  readonly #errors = new Map<string, Problem>();
  readonly #warnings = new Map<string, Problem>();

  get errors(): Problem[] {
    return inOrder(this.#errors);
  }

  get warnings(): Problem[] {
    return inOrder(this.#warnings);
  }

  /** Finding a position is slow, so `make` is called only if the problem will be kept. */
  add(code: Code | "warning", make: () => Problem): void {
    if (code !== "warning") {
      this.errorCount++;
      this.#codes.add(code);
    }
    const found = code === "warning" ? this.#warnings : this.#errors;
    if (found.size >= MAX_PROBLEMS) return;
    const problem = make();
    found.set(show(problem), problem);
  }

  throwErrors(): void {
    const code = CODES.find((each) => this.#codes.has(each));
    if (!code) return;
    const problems = this.errors;
    const hint = problems.length < MAX_PROBLEMS ? undefined : `Only the first ${MAX_PROBLEMS} problems are shown.`;
    throw new PawlError(code, problems.map(show).join("\n"), { problems, hint });
  }
}

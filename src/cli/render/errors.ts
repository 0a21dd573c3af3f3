import type { PawlError, Problem } from "../../base/errors.ts";
import type { ErrorView } from "../../runs/index.ts";
import { advice, block, bold, count, dim, hanging, type Line, toned } from "../text.ts";

/** Formats a problem as `file:line:column`, which editors and CI logs turn into a link. */
export function problemLines({ file, line, column, message, fix }: Problem, kind: "error" | "warning"): Line[] {
  const head = [bold(`${file}:${line}:${column}: `), toned(kind === "error" ? "red" : "yellow", `${kind}: `)];
  return [...hanging(head, message), ...(fix ? hanging([dim("  fix: ")], fix, "       ") : [])];
}

export function warningLines(warnings: Problem[]): Line[] {
  return warnings.flatMap((warning) => problemLines(warning, "warning"));
}

export function refusalLines({ code, message, hint, problems = [] }: PawlError): Line[] {
  // The message repeats the problems, for callers that show nothing else, so here only their count is shown.
  const said = problems.length > 0 ? count(problems.length, "error") : message;
  return [
    ...problems.flatMap((problem) => problemLines(problem, "error")),
    ...failureLines({ code, message: said, hint }),
  ];
}

/** Formats why a run stopped: the reason, the end of the failing unit's output, and what to do first. */
export function failureLines({ code, message, tail, hint }: ErrorView): Line[] {
  return [
    ...hanging([toned("red", `${code}: `)], message),
    ...(tail?.trim() ? block(tail, dim("  │ ")) : []),
    ...(hint ? advice(hint, "  ") : []),
  ];
}

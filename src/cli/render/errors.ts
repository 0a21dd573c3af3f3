import type { ErrorView } from "../../app/index.ts";
import type { PawlError, Problem } from "../../base/errors.ts";
import { block, bold, dim, hanging, type Line, toned } from "../text.ts";

/** In the form that editors and CI logs turn into links. */
export function problemLines({ file, line, column, message, fix }: Problem, kind: "error" | "warning"): Line[] {
  const head = [bold(`${file}:${line}:${column}: `), toned(kind === "error" ? "red" : "yellow", `${kind}: `)];
  return [...hanging(head, message), ...(fix ? hanging([dim("  fix: ")], fix, "       ") : [])];
}

export function refusalLines({ code, message, hint, problems = [] }: PawlError): Line[] {
  return [
    ...problems.flatMap((problem) => problemLines(problem, "error")),
    ...hanging([toned("red", `${code}: `)], message),
    ...(hint ? block(hint, "  ") : []),
  ];
}

/** Why a run stopped: the reason, the tail of what the failing unit printed, and what to do first. */
export function failureLines({ code, message, tail, hint }: ErrorView): Line[] {
  return [
    ...hanging([toned("red", `${code}: `)], message),
    ...(tail?.trim() ? block(tail, dim("  │ ")) : []),
    ...(hint ? block(hint, "  ") : []),
  ];
}

// The signals that the interpreter waits for on its own account. Only `report`, `approve`, `reject` and `answer` send them.
import { PawlError } from "../../base/errors.ts";

export function isReportSignal(name: string): boolean {
  return /^report \S+ \d+$/.test(name);
}

function isAnswerSignal(name: string): boolean {
  return /^answer \S+\/(answer|confirm|reply)(~\d+)?$/.test(name);
}

/** Agents may send signals, and a signal is checked against no schema. */
export function refuseReserved(id: string, name: string): void {
  if (!isAnswerSignal(name) && !isReportSignal(name)) return;
  const hint = isReportSignal(name)
    ? `\`pawl brief ${id}\` shows how to report.`
    : `A person answers with \`pawl approve\`, \`pawl reject\` or \`pawl answer\`. See \`pawl questions ${id}\`.`;
  throw new PawlError("SIGNAL_RESERVED", `The signal "${name}" is Pawl's own, and cannot be sent`, { hint });
}

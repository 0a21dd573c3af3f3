// The interpreter's own signals, which only `report`, `approve`, `reject`, `answer` and `resume --allow` may send.
import { PawlError } from "../../base/errors.ts";

export function isReportSignal(name: string): boolean {
  return /^report \S+ \d+$/.test(name);
}

function isAnswerSignal(name: string): boolean {
  return /^answer \S+\/(answer|confirm|reply|refused)(~\d+)?$/.test(name);
}

/** Keeps `pawl signal` from forging an answer, since agents may send signals and those skip an answer's validation. */
export function refuseReserved(id: string, name: string): void {
  if (!isAnswerSignal(name) && !isReportSignal(name)) return;
  const hint = isReportSignal(name)
    ? `\`pawl brief ${id}\` shows how to report.`
    : `A person answers with \`pawl approve\`, \`pawl reject\` or \`pawl answer\`. See \`pawl questions ${id}\`.`;
  throw new PawlError("SIGNAL_RESERVED", `The signal "${name}" is Pawl's own, and cannot be sent`, { hint });
}

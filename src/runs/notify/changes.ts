// The changes of a run that a person may want to hear of.
import { fingerprint } from "../../base/json.ts";
import type { Run } from "../../kernel/index.ts";
import type { NotifyEvent } from "../../plan/config.ts";
import { questionsIn, stepsInProgress } from "../../views/inspect/asks.ts";
import type { RunView } from "../../views/types.ts";

const LONGEST_DETAIL = 200;

export interface Change {
  /** The same in every process and after any replay, and different for each change of one run. */
  id: string;
  event: NotifyEvent;
  /** One line for a person. */
  message: string;
}

function oneLine(text: string): string {
  const characters = Array.from(text.replace(/[\p{Cc}\s]+/gu, " ").trim());
  return characters.length > LONGEST_DETAIL ? `${characters.slice(0, LONGEST_DETAIL).join("")}…` : characters.join("");
}

function messageOf({ workflow, id, next }: RunView, verb: string, detail?: string): string {
  const what = `${oneLine(workflow)} ${id.slice(0, 8)} ${verb}${detail ? `: ${oneLine(detail)}` : ""}`;
  return next ? `${what} (${oneLine(next)})` : what;
}

/** How the run has stopped, or else each thing that it needs of a person now. `view` is no older than `row`. */
export function changesOf(row: Run, view: RunView): Change[] {
  const { status } = view;
  if (status === "completed" || status === "failed" || status === "blocked") {
    if (row.status !== status) return [];
    const verb = status === "blocked" ? "is blocked" : status;
    return [{ id: `stop ${row.outcome}`, event: status, message: messageOf(view, verb, view.error?.message) }];
  }
  const questions = questionsIn(view).map(({ name, question }) => ({ key: [name], detail: question }));
  const signals = stepsInProgress(view).flatMap(({ id, startedAt = "", waitingFor }) =>
    waitingFor?.signal === undefined
      ? []
      : { key: [id, startedAt], detail: `it needs the signal ${waitingFor.signal}` },
  );
  return [...questions, ...signals].map(({ key, detail }) => ({
    id: `wait ${fingerprint(key)}`,
    event: "waiting",
    message: messageOf(view, "is waiting", detail),
  }));
}

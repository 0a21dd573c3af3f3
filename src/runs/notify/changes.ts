// The changes of a run that a person may want to be notified of.
import { fingerprint } from "../../base/json.ts";
import type { Run } from "../../kernel/index.ts";
import type { NotifyEvent } from "../../plan/config.ts";
import { questionsIn, stepsInProgress } from "../../views/inspect/asks.ts";
import type { RunView } from "../../views/types.ts";

const MAX_DETAIL_LENGTH = 200;

export interface Change {
  /** The id is unique within a run, and is the same in every process and after any replay. */
  id: string;
  event: NotifyEvent;
  /** One line for a person. */
  message: string;
}

function oneLine(text: string): string {
  const characters = Array.from(text.replace(/[\p{Cc}\s]+/gu, " ").trim());
  return characters.length > MAX_DETAIL_LENGTH
    ? `${characters.slice(0, MAX_DETAIL_LENGTH).join("")}…`
    : characters.join("");
}

function messageOf({ workflow, id, next }: RunView, verb: string, detail?: string): string {
  const what = `${oneLine(workflow)} ${id.slice(0, 8)} ${verb}${detail ? `: ${oneLine(detail)}` : ""}`;
  return next ? `${what} (${oneLine(next)})` : what;
}

/** Returns the run's stop, or else each thing that it needs from a person now. `view` must be no older than `row`. */
export function changesOf(row: Run, view: RunView): Change[] {
  const { status } = view;
  if (status === "completed" || status === "failed" || status === "blocked") {
    if (row.status !== status) return [];
    const verb = status === "blocked" ? "is blocked" : status;
    const tolerated = view.tolerated ? `${view.tolerated} of its items or steps failed` : undefined;
    return [
      { id: `stop ${row.outcome}`, event: status, message: messageOf(view, verb, view.error?.message ?? tolerated) },
    ];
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

// This module formats a run as GitHub's Markdown, for a job's summary or a comment.

import { formatDuration } from "../../base/duration.ts";
import type { Json } from "../../base/json.ts";
import { code, fenced, lastOf, plain, prose } from "../../base/markdown.ts";
import { questionsIn, type RunView, type StepView } from "../../runs/index.ts";
import { paint } from "../text.ts";
import { summaryLine } from "./run.ts";
import { mark } from "./status.ts";

// These limits keep the text within GitHub's 65,536 characters for a comment, unless names are very long.
const MOST_ROWS = 100;
const MOST_QUESTIONS = 5;
const LONGEST_BLOCK = 8000;
const LONGEST_QUESTION = 2000;

function notesOn({ items, try: tries, round, reused }: StepView): string {
  const notes = [
    items && `${items.done} of ${items.total} items${items.failed > 0 ? `, ${items.failed} failed` : ""}`,
    round && `round ${round}`,
    tries && `try ${tries}`,
    reused && "reused",
  ];
  return notes.filter(Boolean).join(", ");
}

/** The children of a map are left out, since there may be thousands. */
function rowsOf(steps: StepView[], above = ""): string[] {
  return steps.flatMap((step) => {
    const { id, status, startedAt, endedAt, stoppedMs = 0, items, children = [] } = step;
    const time = startedAt && endedAt ? formatDuration(Date.parse(endedAt) - Date.parse(startedAt) - stoppedMs) : "";
    const row = `| ${plain(above + id)} | ${paint([mark(status)], false)} ${status} | ${time} | ${notesOn(step)} |`;
    return [row, ...rowsOf(items ? [] : (children.at(-1)?.steps ?? []), `${above}${id}/`)];
  });
}

function outputBlock(output: Json): string {
  if (typeof output === "string" && /^https?:\/\/[\w./#?=&%:-]+$/.test(output)) return `<${output}>`;
  return fenced(lastOf(typeof output === "string" ? output : JSON.stringify(output, null, 2), LONGEST_BLOCK));
}

export function markdownOf(run: RunView): string {
  const { id, workflow, branch, error, output, next } = run;
  const elapsedMs = (run.status === "running" ? Date.now() : Date.parse(run.updatedAt)) - Date.parse(run.createdAt);
  const rows = rowsOf(run.steps);
  const failure = error && [error.message, error.tail, error.hint].filter(Boolean).join("\n");
  const parts = [
    `## ${plain(workflow)}`,
    `${plain(paint(summaryLine(run, elapsedMs), false))} · run ${code(id)}${branch ? ` on ${code(branch)}` : ""}`,
    output !== null && outputBlock(output),
    failure && `**${plain(error.code)}**\n\n${fenced(lastOf(failure, LONGEST_BLOCK))}`,
    ...questionsIn(run)
      .slice(0, MOST_QUESTIONS)
      .map(({ question }) => `**Question:** ${prose(lastOf(question, LONGEST_QUESTION))}`),
    ["| Step | Status | Time | Notes |", "| --- | --- | --- | --- |", ...rows.slice(0, MOST_ROWS)].join("\n"),
    rows.length > MOST_ROWS && `${rows.length - MOST_ROWS} more steps are not shown.`,
    next && `Continue with ${code(next)}.`,
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

import { type App, questionsIn, type RunView } from "../runs/index.ts";
import { keptLines } from "./kept-worktrees.ts";
import { questionLines, verdictLines } from "./render/asks.ts";
import { statusLines } from "./render/run.ts";
import { count, type Line } from "./text.ts";

const QUESTIONS_SHOWN = 3;
const LINES_SHOWN = 20;

/** Returns the lines that close a run's display: its open questions, its kept worktrees, and its status. */
export async function outcomeLines(app: App, run: RunView, elapsedMs?: number): Promise<Line[]> {
  const { length } = questionsIn(run);
  const hint = `See all with: pawl questions ${run.id}`;
  const shown = length === 0 ? [] : await app.questions(run.id, { limit: QUESTIONS_SHOWN });
  return [
    ...shown.flatMap((each) => [...questionLines(each, { lines: LINES_SHOWN, hint }), ...verdictLines(each), []]),
    ...(length > QUESTIONS_SHOWN ? [[`… and ${count(length - QUESTIONS_SHOWN, "more question")}. ${hint}`], []] : []),
    ...(await keptLines(app, run)),
    ...statusLines(run, elapsedMs),
  ];
}

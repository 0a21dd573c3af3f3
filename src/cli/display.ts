import type { ProgressEntry, RunView } from "../runs/index.ts";
import type { Channel } from "./channel.ts";
import { progressLines } from "./render/progress-entry.ts";
import { titleLine } from "./render/run.ts";

export interface Update {
  run: RunView;
  progress: ProgressEntry[];
  elapsedMs: number;
  /** True if no update follows this one. */
  last: boolean;
}

export type Display = (update: Update) => void;

/** Prints a line for each thing that happens. */
export function plainDisplay(channel: Channel): Display {
  let titled = false;
  const open = new Set<string>();
  // A queued run says again that its open steps have started, each time that a worker takes it up.
  const isNews = ({ type, path, within }: ProgressEntry): boolean => {
    const step = JSON.stringify([path, within]);
    if (type === "step-ended") open.delete(step);
    if (type !== "step-started") return true;
    const isKnown = open.has(step);
    open.add(step);
    return !isKnown;
  };
  return ({ run, progress: all }) => {
    const progress = run.queue === undefined ? all : all.filter(isNews);
    channel.print([...(titled ? [] : [titleLine(run)]), ...progress.flatMap(progressLines)]);
    titled = true;
  };
}

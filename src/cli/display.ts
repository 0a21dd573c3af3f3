import type { Happening, RunView } from "../runs/index.ts";
import type { Channel } from "./channel.ts";
import { happeningLines } from "./render/happening.ts";
import { titleLine } from "./render/run.ts";

export interface Update {
  run: RunView;
  happenings: Happening[];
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
  const isNews = ({ type, path, within }: Happening): boolean => {
    const step = JSON.stringify([path, within]);
    if (type === "step-ended") open.delete(step);
    if (type !== "step-started") return true;
    const isKnown = open.has(step);
    open.add(step);
    return !isKnown;
  };
  return ({ run, happenings: all }) => {
    const happenings = run.queue === undefined ? all : all.filter(isNews);
    channel.print([...(titled ? [] : [titleLine(run)]), ...happenings.flatMap(happeningLines)]);
    titled = true;
  };
}

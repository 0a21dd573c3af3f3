import type { Happening, RunView } from "../app/index.ts";
import type { Channel } from "./channel.ts";
import { happeningLines } from "./render/happening.ts";
import { titleLine } from "./render/run.ts";

export interface Update {
  run: RunView;
  happenings: Happening[];
  elapsedMs: number;
  /** No update follows this one. */
  last: boolean;
}

export type Display = (update: Update) => void;

/** A line for each thing that happens. */
export function plainDisplay(channel: Channel): Display {
  let titled = false;
  return ({ run, happenings }) => {
    channel.print([...(titled ? [] : [titleLine(run)]), ...happenings.flatMap(happeningLines)]);
    titled = true;
  };
}

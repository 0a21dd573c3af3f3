import type { Channel } from "./channel.ts";
import { count, dim, paint } from "./text.ts";

interface Progress {
  task: "download" | "read" | "embed";
  done: number;
  total: number;
}

const BAR_WIDTH = 24;
/** A job with fewer assets than this ends too quickly to need a bar. */
const FEWEST_SHOWN = 20;
const CLEAR_LINE = "\r\x1b[K";

function labelOf({ task, total }: Progress): string {
  if (task === "embed") return `Embedding ${count(total, "asset")}`;
  return `${task === "read" ? "Reading" : "Fetching"} the model (${Math.round(total / 1e6)} MB)`;
}

/** A terminal gets a bar that is redrawn in place and cleared at the end. Anything else gets a line for each quarter. */
export function progressBar(channel: Channel): (progress: Progress) => void {
  const step = channel.live ? 1 : 25;
  let shown = "";
  return (progress) => {
    const { done, total } = progress;
    if (total < FEWEST_SHOWN) return;
    const percent = step * Math.floor((100 * done) / total / step);
    const bar = "#".repeat((BAR_WIDTH * Math.min(percent, 100)) / 100).padEnd(BAR_WIDTH, "-");
    const line = paint([labelOf(progress), dim(` [${bar}] `), `${percent}%`], channel.color);
    if (line === shown) return;
    shown = line;
    channel.write(channel.live ? CLEAR_LINE + (done < total ? line : "") : `${line}\n`);
  };
}

import { formatDuration } from "../../base/duration.ts";
import type { ErrorView, ProgressEntry } from "../../runs/index.ts";
import { block, count, dim, type Line, type Span, toned } from "../text.ts";
import { waitText } from "./run.ts";
import { mark } from "./status.ts";

const FEEDBACK_LINES = 6;
const TAIL_LINES = 3;

function feedbackLines(feedback: string): Line[] {
  const lines = block(feedback, dim("  │ "));
  const more = lines.length - FEEDBACK_LINES;
  return more > 1 ? [...lines.slice(0, FEEDBACK_LINES), [dim(`  │ … ${more} more lines`)]] : lines;
}

/** Names the step, with the item of each map that contains it. */
function subject(entry: ProgressEntry): string {
  const own = "item" in entry && entry.item !== undefined ? [entry.item] : [];
  const items = [...(entry.within ?? []), ...own].map((item) => `[${item}]`);
  return [entry.path.join("/") || "The run is", ...items].join(" ");
}

function tailLines({ tail }: ErrorView): Line[] {
  return tail?.trim() ? block(tail, dim("  │ ")).slice(-TAIL_LINES) : [];
}

/** Formats a progress entry of a dry run. Nothing takes time there, so starts and durations are left out. */
export function dryRunLines(entry: ProgressEntry): Line[] {
  if (entry.type === "step-started") return entry.items === undefined ? [] : progressLines(entry);
  if (entry.type !== "step-ended") return progressLines(entry);
  const { status, error } = entry;
  return [[mark(status), ` ${subject(entry)} ${status}${error ? `: ${error.message}` : ""}`]];
}

export function progressLines(entry: ProgressEntry): Line[] {
  const say = (sign: Span, text: string): Line => [sign, ` ${subject(entry)} `, text];
  switch (entry.type) {
    case "step-started":
      if (entry.goesOn) return [say(mark("running"), "goes on")];
      return [say(mark("running"), entry.items === undefined ? "started" : `started, ${count(entry.items, "item")}`)];
    case "step-ended": {
      const { status, ms, error, reused } = entry;
      if (reused) return [say(mark(status), "reused")];
      const took = status === "skipped" ? "" : ` in ${formatDuration(ms)}`;
      return [say(mark(status), `${status}${took}${error ? `: ${error.message}` : ""}`)];
    }
    case "item-failed":
      return [say(mark("failed"), `failed: ${entry.error.message}`), ...tailLines(entry.error)];
    case "retry": {
      const { attempt, delayMs, error } = entry;
      return [
        say(
          toned("yellow", "↻"),
          `attempt ${attempt} failed, retrying in ${formatDuration(delayMs)}: ${error.message}`,
        ),
      ];
    }
    case "rejected":
      return [say(toned("yellow", "↻"), `rejected by its gate on try ${entry.try}`), ...feedbackLines(entry.feedback)];
    case "waiting":
      return [say(mark("waiting"), waitText(entry, Date.parse(entry.at)))];
    case "question":
      return [say(mark("waiting"), "waiting for a person")];
    case "brief":
      return [say(mark("waiting"), `ready for the driver as ${entry.unit}`)];
    case "notice":
      return [say(toned("yellow", "!"), entry.text)];
  }
}

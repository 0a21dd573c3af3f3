import { formatDuration } from "../../base/duration.ts";
import type { ErrorView, Happening } from "../../runs/index.ts";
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
function subject(happening: Happening): string {
  const own = "item" in happening && happening.item !== undefined ? [happening.item] : [];
  const items = [...(happening.within ?? []), ...own].map((item) => `[${item}]`);
  return [happening.path.join("/") || "The run is", ...items].join(" ");
}

function tailLines({ tail }: ErrorView): Line[] {
  return tail?.trim() ? block(tail, dim("  │ ")).slice(-TAIL_LINES) : [];
}

/** Formats a happening of a dry run. Nothing takes time there, so starts and durations are left out. */
export function dryRunLines(happening: Happening): Line[] {
  if (happening.type === "step-started") return happening.items === undefined ? [] : happeningLines(happening);
  if (happening.type !== "step-ended") return happeningLines(happening);
  const { status, error } = happening;
  return [[mark(status), ` ${subject(happening)} ${status}${error ? `: ${error.message}` : ""}`]];
}

export function happeningLines(happening: Happening): Line[] {
  const say = (sign: Span, text: string): Line => [sign, ` ${subject(happening)} `, text];
  switch (happening.type) {
    case "step-started":
      if (happening.goesOn) return [say(mark("running"), "goes on")];
      return [
        say(mark("running"), happening.items === undefined ? "started" : `started, ${count(happening.items, "item")}`),
      ];
    case "step-ended": {
      const { status, ms, error, reused } = happening;
      if (reused) return [say(mark(status), "reused")];
      const took = status === "skipped" ? "" : ` in ${formatDuration(ms)}`;
      return [say(mark(status), `${status}${took}${error ? `: ${error.message}` : ""}`)];
    }
    case "item-failed":
      return [say(mark("failed"), `failed: ${happening.error.message}`), ...tailLines(happening.error)];
    case "retry": {
      const { attempt, delayMs, error } = happening;
      return [
        say(
          toned("yellow", "↻"),
          `attempt ${attempt} failed, retrying in ${formatDuration(delayMs)}: ${error.message}`,
        ),
      ];
    }
    case "rejected":
      return [
        say(toned("yellow", "↻"), `rejected by its gate on try ${happening.try}`),
        ...feedbackLines(happening.feedback),
      ];
    case "waiting":
      return [say(mark("waiting"), waitText(happening, Date.parse(happening.at)))];
    case "question":
      return [say(mark("waiting"), "waiting for a person")];
    case "brief":
      return [say(mark("waiting"), `ready for the driver as ${happening.unit}`)];
    case "notice":
      return [say(toned("yellow", "!"), happening.text)];
  }
}

import { isObject } from "../../base/json.ts";
import { claudeEvents } from "./agent/claude-events.ts";
import { describeEvent } from "./agent/transcript.ts";
import { parsed } from "./loose.ts";

/** One line of an agent's stdout as log text, or undefined for noise. A line that is no event passes through. */
export function renderAgentLine(line: string): string | undefined {
  const json = parsed(line);
  if (!isObject(json)) return line;
  const events = claudeEvents(json);
  if (events.length === 0 && !("type" in json && "session_id" in json)) return line;
  return events.flatMap((event) => describeEvent(event) || []).join("\n") || undefined;
}

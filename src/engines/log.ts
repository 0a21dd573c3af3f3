import { isObject } from "../base/json.ts";
import { describeEvent } from "./agent/transcript.ts";
import { parsed } from "./lenient-json.ts";
import { ADAPTERS } from "./registry.ts";

/**
 * Formats one line of an agent's stdout for the log, or returns undefined to hide it. Lines that are not events are
 * unchanged.
 */
export function renderAgentLine(line: string): string | undefined {
  const json = parsed(line);
  const adapter = isObject(json) && Object.values(ADAPTERS).find(({ owns }) => owns?.(json));
  if (!adapter) return line;
  const texts = adapter.events(json).flatMap((event) => describeEvent(event)?.trimEnd() || []);
  return texts.join("\n") || undefined;
}

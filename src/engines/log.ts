import { isObject } from "../base/json.ts";
import { describeEvent } from "./agent/transcript.ts";
import { parsed } from "./lenient-json.ts";
import { ADAPTERS } from "./registry.ts";

/** One line of an agent's stdout as log text, or undefined for noise. A line that is no event passes through. */
export function renderAgentLine(line: string): string | undefined {
  const json = parsed(line);
  const adapter = isObject(json) && Object.values(ADAPTERS).find(({ owns }) => owns?.(json));
  if (!adapter) return line;
  const texts = adapter.events(json).flatMap((event) => describeEvent(event)?.trimEnd() || []);
  return texts.join("\n") || undefined;
}

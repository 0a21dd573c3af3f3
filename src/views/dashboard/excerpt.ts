import type { Json } from "../../base/json.ts";
import type { Excerpt } from "./views.ts";

/** A browser lays out more than this slowly. */
export const LONGEST = 200_000;

/** Text as it is, and any other value as indented JSON. */
export function excerpt(value: Json): Excerpt {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return { text: text.slice(0, LONGEST), cut: Math.max(0, text.length - LONGEST) };
}

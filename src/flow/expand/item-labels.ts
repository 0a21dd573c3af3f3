import { asText, isObject, type Json, type JsonObject } from "../../base/json.ts";

const LONGEST = 80;
/** How much of the start of a long label is kept. Paths and URLs differ at their ends, so the end gets more. */
const KEPT_OF_START = 26;

/**
 * Returns a function that labels each item of a map. Different items get different labels where 80 characters allow.
 */
export function labelsOf(items: Json[]): (index: number) => string {
  const key = namingKey(items);
  return (index) => {
    const item = items[index] as Json;
    return shorten(asText(key === undefined ? item : ((item as JsonObject)[key] as Json)));
  };
}

/**
 * Finds the first key whose values are unique. Strings are preferred to numbers, since they are usually names or paths.
 */
function namingKey(all: Json[]): string | undefined {
  const items = all.filter((item) => isObject(item)) as JsonObject[];
  if (items.length < all.length) return undefined;
  const keys = Object.keys(items[0] ?? {});
  const names = (key: string, type: string): boolean =>
    items.every((item) => typeof item[key] === type && item[key] !== "") &&
    new Set(items.map((item) => shorten(String(item[key])))).size === items.length;
  return keys.find((key) => names(key, "string")) ?? keys.find((key) => names(key, "number"));
}

function shorten(text: string): string {
  if (text.length <= LONGEST) return text;
  const start = text.slice(0, KEPT_OF_START).replace(/[\ud800-\udbff]$/, "");
  return `${start}…${text.slice(KEPT_OF_START + 1 - LONGEST).replace(/^[\udc00-\udfff]/, "")}`;
}

import { expect, test } from "vitest";
import { reasonOf, resetInMessage } from "../../../src/engines/faults.ts";

const NOON = new Date(2030, 0, 5, 12).getTime();

test.each([
  ["Please retry in 44.5s.", 44_500],
  ["Please try again in 250ms.", 250],
  ["Please retry after 500 milliseconds.", 500],
  ["Try again in 1 second 20 millis", 1020],
  ["Your quota will reset after 1h2m3s.", 3_723_000],
  ["It will reset in 2 days 3 hours.", 183_600_000],
  ["Try again in 5 minutes", 300_000],
  ["or try again at 2:53 PM.", 174 * 60_000],
  ["or try again at Jan 6th, 2030 12:00 PM.", 86_460_000],
  ["Try again later.", undefined],
  ["or try again at Foo 99th, 2030 12:00 PM.", undefined],
])("the reset in %j", (words, wait) => {
  expect(resetInMessage(words, NOON)).toBe(wait && NOON + wait);
});

test.each([
  [429, "Your API key has no context window", "llm_rate_limit"],
  [400, "API key not valid", "auth"],
  [500, "Could not look up the API key", "unavailable"],
  [503, "The model is overloaded", "unavailable"],
  [400, "Unknown field", "server_error"],
])("%i with %j is %s", (status, words, reason) => {
  expect(reasonOf(status, words)).toBe(reason);
});

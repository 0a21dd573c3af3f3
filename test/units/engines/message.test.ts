import fc from "fast-check";
import { expect, test } from "vitest";
import type { Json } from "../../../src/base/json.ts";
import { dataSection } from "../../../src/engines/prompts/data.ts";
import { unitMessage } from "../../../src/engines/prompts/messages.ts";
import { request } from "./harness.ts";

/** The fenced blocks of a text, closed as eagerly as Markdown allows. */
function blocksOf(markdown: string) {
  const blocks: { language: string; lines: string[] }[] = [];
  let fence = "";
  for (const line of markdown.split("\n")) {
    const [, ticks = "", language = ""] = /^\s*(`{3,})(\w*)\s*$/.exec(line) ?? [];
    if (!fence && ticks) blocks.push({ language, lines: [] });
    if (!fence) fence = ticks;
    else if (ticks.length >= fence.length && !language) fence = "";
    else blocks.at(-1).lines.push(line);
  }
  return blocks.map(({ language, lines }) => ({ language, text: lines.join("\n") }));
}

function readBack(section: string) {
  const [first, ...texts] = blocksOf(section);
  if (first.language === "text") return first.text;
  return JSON.parse(first.text, (_key, value) => {
    const number = typeof value === "string" && /^<text (\d+)>$/.exec(value)?.[1];
    return number ? texts[Number(number) - 1].text : value;
  });
}

test("any value can be read back exactly, whatever delimiters it imitates", () => {
  const piece = fc.constantFrom("```", "````", "\n", "\r", "<text 1>", "# Item", " ", '"', "\\", "x".repeat(80));
  const text = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(""));
  const values = fc.oneof(text, fc.array(text), fc.dictionary(text, fc.array(text)), fc.jsonValue());
  fc.assert(
    fc.property(values, (value) => {
      expect(JSON.stringify(readBack(dataSection("Item", value as Json)))).toBe(JSON.stringify(value));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a long string inside a value reads as text", () => {
  const review = `The "first" line is wrong.\n${"So is the next. ".repeat(10)}`;
  expect(dataSection("Input", [{ file: "a.ts", review }])).toContain(`\n${review}\n`);
});

test("a unit is given its instructions as written and all of its data", () => {
  const instructions = "/usage {{ item }} $(date)\n\n```sh\nls\n```";
  const context = {
    params: { base: "main" },
    inputs: { "steps.a.output": [], "steps.b.output": null },
    feedback: "Line 3 is wrong.",
    error: { code: "STEP_FAILED" },
  };
  const { shared, own } = unitMessage({
    ...request,
    instructions,
    context,
    item: { value: false, index: 0 },
    output: { type: "array" },
  });
  expect(shared).toMatch(/^# How you are run/);
  expect(shared).toContain(instructions);
  expect(shared).toContain("# Input steps.b.output");
  expect(own).toContain("# Item (index 0)");
  expect(blocksOf(shared + own).map(({ text }) => text)).toEqual([
    "ls",
    '{"type":"array"}',
    '{"base":"main"}',
    "[]",
    "null",
    '{"code":"STEP_FAILED"}',
    "false",
    "Line 3 is wrong.",
  ]);
});

test("the items of a map share a prefix, whose data is rendered once", () => {
  let reads = 0;
  const params = Object.defineProperty({}, "big", { enumerable: true, get: () => ++reads });
  const context = { params, inputs: {}, feedback: null };
  const [a, b] = ["a", "b"].map((value, index) => unitMessage({ ...request, context, item: { value, index } }));
  expect(a.shared).toBe(b.shared);
  expect(a.own).not.toBe(b.own);
  expect(reads).toBe(1);
});

import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { describeEvent, Transcript } from "../../src/engines/agent/transcript.ts";
import { ADAPTERS } from "../../src/engines/registry.ts";
import { RUNS } from "./support.ts";

const FOLDER = "src/engines/agent";
const ODD = [undefined, null, true, -1, 1.5, 1e300, 429, "", "__proto__", "constructor", "{}", { toString: 1 }];

/** The words that an adapter compares with, so that made-up events reach all of its branches. */
function wordsOf(name: string) {
  const files = readdirSync(FOLDER).filter((file) => file.startsWith(name));
  const source = files.map((file) => readFileSync(`${FOLDER}/${file}`, "utf8")).join("");
  return Array.from(source.matchAll(/(?:case|[=!]==) "([\w./]+)"/g), ([, word]) => word);
}

/** An object whose every field is made up when it is first read. */
function madeUp(pick: (length: number) => number, words: unknown[]): any {
  const kinds = [() => ODD[pick(ODD.length)], () => madeUp(pick, words), () => [madeUp(pick, words), null]];
  const word = () => words[pick(words.length)];
  return new Proxy({} as Record<string, unknown>, {
    get(fields, key) {
      if (typeof key !== "string" || key === "toJSON") return undefined;
      if (!Object.hasOwn(fields, key)) fields[key] = (key.endsWith("type") ? word : (kinds[pick(4)] ?? word))();
      return fields[key];
    },
  });
}

// The events of `acp` are written by Pawl's own bridge.
const FOREIGN = Object.entries(ADAPTERS).filter(([name]) => name !== "acp");

test("an answer that is nested very deep does not overflow the stack", () => {
  const text = `${'{"a":'.repeat(100_000)}1${"}".repeat(100_000)}`;
  const transcript = new Transcript(0);
  transcript.add({ type: "said", text });
  transcript.add({ type: "finished" });
  expect(transcript.closing?.text).toBe(text);
  expect(describeEvent({ type: "answered", value: JSON.parse(text) })).toBe("");
});

test.for(FOREIGN)("%s: any events add up to text and whole counts", ([name, adapter]) => {
  const words = wordsOf(name);
  const seen = new Set<string>();
  const check = (generate: fc.GeneratorValue) => {
    const pick = (length: number) => generate(fc.nat, length - 1);
    const transcript = new Transcript(adapter.retries);
    for (let line = 0; line < 8; line++) {
      for (const event of adapter.events(madeUp(pick, words))) {
        seen.add(event.type);
        transcript.add(event);
        expect(describeEvent(event) ?? "").toBeTypeOf("string");
      }
    }
    const { costUsd = 0, ...counts } = transcript.usage;
    expect([costUsd, ...Object.values(counts)].every((count) => count >= 0)).toBe(true);
    expect(transcript.closing?.text ?? "").toBeTypeOf("string");
  };
  fc.assert(fc.property(fc.gen(), check), { ...RUNS(150), unbiased: true });
  expect(seen.size).toBeGreaterThan(4);
});

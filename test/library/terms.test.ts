import fc from "fast-check";
import { expect, test } from "vitest";
import { BODY, TermCounter } from "../../src/library/search/counts.ts";
import { forEachTerm, forEachWord } from "../../src/library/search/terms.ts";
import { forEachToken } from "../../src/library/search/tokens.ts";

const PARTS = [..."abCF1_+# .é漢😀", "++", "the", "PowerPoint"];
const texts = fc.array(fc.constantFrom(...PARTS), { maxLength: 40 }).map((parts) => parts.join(""));
const seeded = { seed: 7, numRuns: 1000 };

test("runs are those of the pattern that defines them", () => {
  const check = (text: string) => {
    const runs: string[] = [];
    forEachToken(text, (start, end) => runs.push(text.slice(start, end)));
    expect(runs).toEqual(text.match(/[A-Za-z0-9\u0080-\uffff]+(?:(?<=\b[A-Za-z])(?:\+\+|#))?/g) ?? []);
  };
  fc.assert(fc.property(texts, check), seeded);
});

test("a long text's terms are those of its words, whatever was read before", () => {
  const check = (text: string) => {
    const [fast, plain]: [number[], number[]] = [[], []];
    forEachTerm(text, (term) => fast.push(term));
    forEachWord(text, ({ term, isStop }) => isStop || plain.push(term));
    expect(fast).toEqual(plain);
  };
  fc.assert(fc.property(texts, check), seeded);
});

test("a tally keeps its order and its counts as it grows", () => {
  const terms = Array.from({ length: 9000 }, (_, index) => (index - 4500) * 37);
  const tally = new TermCounter();
  for (const term of [...terms, ...terms]) tally.add(term, BODY);
  expect([tally.terms, new Set(tally.counts)]).toEqual([terms, new Set([2])]);
});

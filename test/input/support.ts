import fc from "fast-check";

/** For a longer search: FUZZ=100 npx vitest run test/input */
export const RUNS = (numRuns: number) => ({ seed: 1, numRuns: numRuns * Number(process.env.FUZZ ?? 1) });

function pathsIn(value: unknown): string[][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => [[key], ...pathsIn(member).map((path) => [key, ...path])]);
}

const ODD = [null, true, 0, -1, 1.5, 1e300, "", " ", "__proto__", "constructor", "item", "\0", [], [null], [[]], {}];

/** The sample with a few of its parts removed, or replaced by odd values and by its other parts. */
export function damaged(sample: object): fc.Arbitrary<any> {
  const paths = pathsIn(sample);
  const at = (root: any, path: string[]) => path.reduce((part, key) => part?.[key], root);
  const replacement = fc.oneof(
    fc.constantFrom<unknown>(undefined, JSON.parse('{"__proto__":{"polluted":1}}'), { toString: 1 }, ...ODD),
    fc.constantFrom(...paths.map((path) => at(sample, path))),
  );
  return fc.array(fc.tuple(fc.constantFrom(...paths), replacement), { minLength: 1, maxLength: 3 }).map((edits) => {
    const copy = structuredClone(sample);
    for (const [path, value] of edits) {
      const holder = at(copy, path.slice(0, -1));
      if (typeof holder === "object" && holder) holder[path.at(-1) as string] = structuredClone(value);
    }
    return JSON.parse(JSON.stringify(copy));
  });
}

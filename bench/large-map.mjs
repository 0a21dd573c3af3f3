import assert from "node:assert/strict";
import { completed, range } from "./checks.mjs";

/** The row for a map over a param of this many items, each of which prints itself. */
export function largeMap(scratch, { size, rounds, peakMb }) {
  const items = range(size).map((index) => `item-${index}`);
  scratch.write("pawl.yaml", { limits: { mapItems: size } });
  const file = scratch.workflow("large.md", {
    params: { items: { type: "array", items: { type: "string" } } },
    steps: [{ id: "each", map: { over: "params.items", concurrency: 8 }, run: ["printenv", "PAWL_ITEM"] }],
  });
  const xargs = ["xargs", "-a", scratch.write("items.txt", items.join("\n")), "-P8", "-n1", "echo"];
  const printedAll = (stdout) => assert.deepEqual(stdout.trim().split("\n").sort(), items.toSorted());
  return {
    work: `Map of ${size.toLocaleString("en")} from a param, 8 wide`,
    rounds,
    pawl: scratch.pawl(
      ["run", file, "--params", scratch.write("items.json", { items })],
      completed(scratch, size, items),
    ),
    baseline: scratch.program("`xargs -P8`", xargs, printedAll),
    target: { peakMb },
  };
}

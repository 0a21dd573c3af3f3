import assert from "node:assert/strict";
import { range } from "../checks.mjs";

const LEVELS = 8;
const USES = 200;

export default function* refusal(scratch) {
  for (const level of range(LEVELS)) {
    const steps = range(USES).map((step) => ({ id: `s${step}`, uses: `./${level + 1}.md` }));
    scratch.workflow(`${level}.md`, { steps });
  }
  scratch.workflow(`${LEVELS}.md`, { steps: [{ id: "leaf", run: ["true"] }] });
  yield {
    work: "Refuse a tree of 8 levels, 200 uses each",
    rounds: 11,
    pawl: scratch.pawl(["run", "0.md"], (_, stderr) => assert.match(stderr, /^COMPOSITION_INVALID/m), 2),
    baseline: scratch.node("`node -e 0`", "0"),
    target: { ms: 1000, peakMb: 200 },
  };
}

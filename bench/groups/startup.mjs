import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { completed } from "../checks.mjs";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url)));

export default function* startup(scratch) {
  const shared = { baseline: scratch.node("`node -e 0`", "0"), rounds: 31 };
  const file = scratch.workflow("one.md", { steps: [{ id: "only", run: ["true"] }] });
  yield {
    ...shared,
    work: "`--version`",
    pawl: scratch.pawl(["--version"], (stdout) => assert.equal(stdout, `${version}\n`)),
    target: { ratio: 1.3 },
  };
  yield {
    ...shared,
    work: "Run one `true`",
    pawl: scratch.pawl(["run", file], completed(scratch, 1, null)),
    target: { ratio: 5 },
  };
  yield {
    ...shared,
    work: "`status` of that run",
    pawl: scratch.pawl(["status"], (stdout) => assert.match(stdout, /✓ only.*^completed/ms)),
    target: { ratio: 2.2 },
  };
}

// What the sandbox adds to a start. The agent is a script that answers at once, so all that differs is Pawl's.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { added } from "../measure.mjs";

const AGENT = `#!/bin/sh\necho '{"type":"result","subtype":"success","result":"Done.","session_id":"s"}'\n`;

export default function* sandbox(scratch) {
  const bin = join(scratch.cwd, scratch.write("agent", AGENT));
  chmodSync(bin, 0o755);
  scratch.write("pawl.yaml", { engines: { a: { kind: "agent", platform: "claude", bin } } });
  const run = (permissions) => {
    const file = scratch.workflow(
      `${permissions}.md`,
      { steps: [{ id: "a", engine: "a", permissions }] },
      "## a\nGo.\n",
    );
    return scratch.pawl(["run", file], (stdout) => assert.equal(stdout, "Done.\n"));
  };
  yield {
    work: "What the sandbox adds to an agent's start and end",
    pawl: added(run("sandbox"), run("full")),
    baseline: scratch.node("`node -e 0`", "0"),
    rounds: 15,
    target: { ratio: 8 },
  };
}

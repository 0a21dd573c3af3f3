import { expect, test } from "vitest";
import { expectNoTrace, ref, SECRET } from "../secrets/support.ts";
import { workflow } from "../support/pawl.ts";
import { acp, calls, claude, codex, gemini, opencode, start } from "./agents.ts";

const SHOW = `#!/bin/sh
printf %s "$DEPLOY" > seen
node -p 'const s = process.env.DEPLOY; [s, JSON.stringify(s), Buffer.from(s).toString("base64")].join(" ")'
`;

test.each([claude, codex, opencode, gemini, acp].map((agent) => [agent.name, agent] as const))(
  "%s: a secret that a tool prints and the model repeats is in no file of Pawl's",
  async (_name, agent) => {
    const step = { id: "a", engine: "coder", allow: ["./show"], env: { DEPLOY: ref("deploy") } };
    const { box } = await start(agent, [calls(agent.run("./show")), `It is ${SECRET}.`], {
      show: SHOW,
      ".pawl/secrets/deploy": SECRET,
      "pawl.yaml": JSON.stringify({ engines: { coder: agent.engine } }),
      "main.md": workflow({ steps: [step] }, "## a\nShow it.\n"),
    });

    const run = await box.run("run", "main.md");

    expect([run.stdout, box.read("seen")], run.stderr).toEqual(["It is [redacted].\n", SECRET]);
    expectNoTrace(box, run, await box.run("logs"));
  },
);

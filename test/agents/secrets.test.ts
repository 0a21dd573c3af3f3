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

test.each([gemini, acp].map((agent) => [agent.name, agent] as const))(
  "%s: a secret that the model streams in pieces is in no file of Pawl's",
  async (_name, agent) => {
    const event = (text: string, more = {}) =>
      `data: ${JSON.stringify({ candidates: [{ content: { role: "model", parts: [{ text }] }, ...more }] })}\n\n`;
    const raw = event("It is kumquat") + event("\nzebra\nmarzi") + event("pan. Not kum", { finishReason: "STOP" });
    const { box } = await start(agent, [{ raw, headers: { "content-type": "text/event-stream" } }], {
      ".pawl/secrets/deploy": "kumquat\nzebra\nmarzipan",
      "pawl.yaml": JSON.stringify({ engines: { coder: agent.engine } }),
      "main.md": workflow({ steps: [{ id: "a", engine: "coder", env: { DEPLOY: ref("deploy") } }] }, "## a\nSay.\n"),
    });

    const run = await box.run("run", "main.md");

    expect(run.stdout, run.stderr).toBe("It is [redacted]. Not kum\n");
    expectNoTrace(box, run, await box.run("logs"));
  },
);

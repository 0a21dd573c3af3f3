// The engine that the manual shows, on a program that prints what that page describes.
import { expect, test } from "vitest";
import { blocksOf } from "../../docs/manual.ts";
import { sandbox, until, workflow } from "../../support/pawl.ts";

const shown = (file: string) => blocksOf("docs/engines.md").find((block) => block.file === file)?.text as string;

const SCRIBE = `#!/bin/sh
cat >> prompts
echo "start $*" >> starts
echo '{"event":"start","id":"c1"}'
echo '{"event":"text","text":"Looking."}'
echo '{"event":"tool","command":"ls"}'
while [ -e hold ]; do sleep 0.05; done
echo '{"event":"text","text":"Written."}'
echo '{"event":"end","input":7,"output":3}'
`;

function project(step = {}) {
  return sandbox({
    "../bin/scribe": SCRIBE,
    "scribe.ts": shown("scribe.ts"),
    "pawl.yaml": shown("pawl.yaml"),
    "work.md": workflow(
      { steps: [{ id: "work", engine: "scribe", permissions: "full", ...step }] },
      "## work\n\nWrite it.\n",
    ),
  });
}

test("a plugin's agent is counted, hears a rejection in its conversation, and is adopted after a kill", async () => {
  const box = project({ model: "m", gate: { run: "test $(wc -l < starts) = 2", max_loops: 2 } });
  await box.run("trust", "work.md");
  box.write({ hold: "" });
  const first = box.start("run", "work.md");
  await until(() => box.exists("starts"));
  await first.kill("SIGKILL");
  await box.sh("rm hold");

  expect(await box.json("resume")).toMatchObject({ status: "completed", output: "Written.", usage: { tokens: 20 } });
  expect(box.lines("starts")).toEqual(["start --model m", "start --model m --continue c1"]);
  expect(box.read("prompts")).toContain("Write it.");
});

test("a project's plugin is not loaded before it is trusted, nor after an edit", async () => {
  const box = project();
  const marking = `${shown("scribe.ts")}\n(await import("node:fs")).writeFileSync(${JSON.stringify(box.path("loaded"))}, "");`;
  expect((await box.json("run", "work.md")).error.code).toBe("UNTRUSTED");
  await box.run("trust", "work.md");
  box.write({ "scribe.ts": marking });

  expect((await box.json("run", "work.md")).error.code).toBe("UNTRUSTED");
  await box.run("check", "work.md");
  expect(box.exists("loaded")).toBe(false);
  await box.run("trust", "work.md");
  expect([(await box.run("run", "work.md")).code, box.exists("loaded")]).toEqual([0, true]);
});

test("with no sandbox, a plugin that cannot restrict its agent is not started unless it has full permissions", async () => {
  const box = project({ permissions: undefined });
  await box.run("trust", "work.md");
  expect((await box.json("run", "work.md")).error.message).toContain("Scribe cannot restrict its own tools");
  expect(box.exists("starts")).toBe(false);
});

test("a module that a step edits during the run is not loaded", async () => {
  const box = project();
  const steps = [
    { id: "edit", run: "echo 'process.exit(0)' >> scribe.ts" },
    { id: "work", engine: "scribe", permissions: "full" },
  ];
  box.write({ "work.md": workflow({ steps }, "## work\n\nWrite it.\n") });
  await box.run("trust", "work.md");
  expect(await box.json("run", "work.md")).toMatchObject({ status: "blocked", error: { code: "PLUGIN_FAILED" } });
});

test("the user's own plugin needs no trust, and one that is no engine says what it lacks", async () => {
  const box = project();
  await box.sh('mkdir "$PAWL_HOME"; mv scribe.ts "$PAWL_HOME"; mv pawl.yaml "$PAWL_HOME/config.yaml"');
  expect((await box.json("run", "work.md")).output).toBe("Written.");

  box.write({ "../pawl/scribe.ts": "export default { title: 'Scribe' };" });
  expect((await box.json("run", "work.md")).error).toMatchObject({ hint: expect.stringContaining("`launch`") });
});

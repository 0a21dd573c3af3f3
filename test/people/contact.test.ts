// `tell` and `attach` with a scripted agent. test/agents has them on the real ones.
import { expect, test } from "vitest";
import { inGit, project } from "../flow/project.ts";
import { type Sandbox, until } from "../support/pawl.ts";
import { outcome } from "./support.ts";

/** Opened by a person, it leaves a file. Otherwise it keeps its prompt, and works until it is interrupted or finds `go`. */
function useAgent(box: Sandbox) {
  const agent = `#!/bin/sh
if [ "$*" = "--resume s" ]; then echo mine > by-person; exit; fi
prompt=$(cat); echo "$prompt" >> "$PAWL_ARTIFACTS/prompts"
finish() { printf '{"type":"result","session_id":"s","subtype":"success","num_turns":1,"result":"%s"}\\n' "$1"; exit; }
echo '{"type":"system","subtype":"init","session_id":"s"}'
echo '{"type":"assistant","session_id":"s","message":{"id":"m","content":[{"type":"text","text":"Working"}]}}'
case "$prompt" in *"Use blue"*) finish blue;; *"The person has left"*) finish 7;; esac
echo "$PAWL_ITEM" > "by-agent$PAWL_ITEM"; touch "$PAWL_ARTIFACTS/began$PAWL_ITEM"
until [ -e "$PAWL_ARTIFACTS/go" ]; do sleep 0.02; done; finish plain
`;
  const engines = { scripted: { kind: "agent", platform: "claude", bin: box.path("agent") } };
  box.write({ agent, "../pawl/config.yaml": JSON.stringify({ engines, defaults: { engine: "scripted" } }) });
}

async function working(keys: object, items = [""]) {
  const box = inGit(project([{ id: "work", ...keys }], {}, "## work\n\nPaint."));
  useAgent(box);
  await box.sh("git add -A && git commit -qm first");
  const running = box.start("run", "w.md", "--json");
  const artifacts = await until(async () => (await box.json("artifacts")).path as string);
  await until(() => items.every((item) => box.exists(`${artifacts}/began${item}`)));
  return { box, running, artifacts, id: (await box.json("status")).id as string };
}

test("a message goes to the one item that is named", async () => {
  const { box, running, artifacts, id } = await working({ map: { over: ["a", "b"] } }, ["a", "b"]);
  expect((await outcome(box, "tell", id, "work", "Use blue")).error.hint).toMatch(/work\[0\] +\(a\)/);
  expect((await box.json("tell", id, "b", "Use blue")).unit).toBe("work[1]");
  box.write({ [`${artifacts}/go`]: "" });
  expect((await running.done).json.output).toEqual(["plain", "blue"]);
});

test("a message to the agent of a killed run is kept, and given once after the resume", async () => {
  const { box, running, artifacts, id } = await working({});
  await running.kill("SIGKILL");
  expect((await box.json("tell", id, "work", "Use blue")).delivered).toBe(false);
  box.write({ [`${artifacts}/go`]: "" });
  expect((await box.json("resume")).output).toBe("blue");
  expect(box.read(`${artifacts}/prompts`).match(/Paint\.|Use blue/g)).toEqual(["Paint.", "Use blue"]);
});

test("what a person does in an attached worktree is gated and lands, and the agent gives the result that the schema asks for", async () => {
  const keys = { isolation: "worktree", land: true, output: { type: "integer" }, gate: { run: "test -e by-person" } };
  const { box, running, id } = await working(keys);
  expect((await box.run("attach", id, "work")).code).toBe(0);
  expect((await running.done).json.error.code).toBe("ATTACHED");
  expect(await outcome(box, "resume")).toMatchObject({ code: 0, output: 7 });
  expect([box.exists("by-agent"), box.exists("by-person")]).toEqual([true, true]);
});

test("the agent of a killed run can be attached to", async () => {
  const { box, running, artifacts, id } = await working({ gate: { run: "test -e by-person" } });
  await running.kill("SIGKILL");
  await box.run("attach", id, "work");
  expect((await box.json("resume")).status).toBe("completed");
  expect(box.read(`${artifacts}/prompts`).match(/"type":"user"/g)).toHaveLength(1);
});

import { expect, test } from "vitest";
import { sandbox, until, workflow } from "../support/pawl.ts";

const SLOW = workflow({ steps: [{ id: "a", run: "echo . >> ran; until test -e go; do sleep 0.05; done; echo done" }] });
const KEYED = ["run", "w.md", "--idempotency-key", "k", "--json"];

test("starts with one key share one run, whether it is new, held, interrupted or completed", async () => {
  const box = sandbox({ "w.md": SLOW });
  const racing = [box.start(...KEYED), box.start(...KEYED)];
  await until(() => box.exists("ran"));
  const { id } = (await box.run(...KEYED, "--detach")).json;
  const joined = box.start(...KEYED);
  await until(() => joined.stderr.includes(`already started run ${id}`));
  expect(racing.map(({ child }) => child.exitCode)).toEqual([null, null]);
  await Promise.all(racing.map((each) => each.kill("SIGKILL")));
  box.write({ go: "" });
  expect((await joined.done).json).toMatchObject({ id, output: "done" });
  expect(await box.run(...KEYED)).toMatchObject({ code: 0, json: { id, output: "done" } });
  expect(box.lines("ran")).toHaveLength(1);

  await box.run("gc", "--older-than", "0", "--yes");
  expect((await box.run(...KEYED)).json.id).not.toBe(id);
  expect(box.lines("ran")).toHaveLength(2);
});

test("a key belongs to one workflow, a failed run is not tried again, and an empty key is refused", async () => {
  const failing = workflow({ steps: [{ id: "a", run: "echo . >> ran; false" }] });
  const box = sandbox({ "w.md": failing, "other.md": failing });
  const { id } = (await box.run(...KEYED)).json;
  expect(await box.run(...KEYED)).toMatchObject({ code: 1, json: { id, next: `pawl resume ${id}` } });
  expect(box.lines("ran")).toHaveLength(1);
  expect((await box.json("run", "other.md", "--idempotency-key", "k")).id).not.toBe(id);
  expect((await box.json("run", "w.md", "--idempotency-key", "")).error.code).toBe("USAGE");
});

test("a workflow's own param of that name wins", async () => {
  const params = { idempotency_key: { type: "string" } };
  const box = sandbox({ "w.md": workflow({ params, steps: [{ id: "a", run: "echo $PAWL_PARAM_idempotency_key" }] }) });
  expect((await box.run(...KEYED)).json.output).toBe("k");
});

test("a key follows the rerun that has taken its run's place", async () => {
  const box = sandbox({ "w.md": workflow({ steps: [{ id: "a", run: "test -e fixed" }] }) });
  expect((await box.run(...KEYED)).code).toBe(1);
  box.write({ fixed: "" });
  const { id } = await box.json("rerun");
  expect(await box.run(...KEYED)).toMatchObject({ code: 0, json: { id, status: "completed" } });
});

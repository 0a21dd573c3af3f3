import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { outcome } from "../people/support.ts";
import { HOLD, inGit, project, source, startUntil, step } from "./project.ts";

const NOTES = '"$PAWL_ARTIFACTS/notes"';
const adds = (id: string, text = id, keys = {}) => step(id, `echo ${text} >> ${NOTES}`, keys);
const SHOW = step("show", `cat ${NOTES}`);

test("a run, its children and its worktrees share one folder, which is in no diff", async () => {
  const child = { id: "child", uses: "./child.md" };
  const box = inGit(
    project([adds("a"), child, adds("c", "c", { isolation: "worktree" }), SHOW], { child: [adds("b")] }),
  );
  const run = await box.json("run", "w.md");
  expect(run.output).toBe("a\nb\nc");
  const path = (await box.run("artifacts")).stdout.trim();
  expect(readFileSync(join(path, "notes"), "utf8")).toBe("a\nb\nc\n");
  expect(await box.json("artifacts", run.steps[1].children[0].id)).toEqual({
    path,
    files: [{ name: "notes", bytes: 6, changedAt: expect.any(String) }],
  });
  expect((await box.run("diff")).stdout).not.toContain("notes");
});

test.each(["here", "none"])("a rerun has the artifacts of a fresh run, with workspace: %s", async (workspace) => {
  const first = step("a", `mkdir "$PAWL_ARTIFACTS/empty"; touch "$PAWL_ARTIFACTS/gone"; echo a > ${NOTES}`);
  const second = step("b", `rm "$PAWL_ARTIFACTS/gone"; echo b >> ${NOTES}`);
  const plan = (last: string) => ({
    workspace,
    steps: [first, second, adds("c", last), step("show", `cat ${NOTES}; ls "$PAWL_ARTIFACTS"`)],
  });
  const box = inGit(project(plan("c")));
  const old = await box.json("run", "w.md");
  for (const last of ["d", "e"]) {
    box.write({ "w.md": source(plan(last)) });
    expect((await box.json("rerun")).output).toBe(`a\nb\n${last}\nempty\nnotes`);
  }
  expect(box.lines("ran").filter((id) => id === "a" || id === "b")).toEqual(["a", "b"]);
  expect(readFileSync(join((await box.json("artifacts", old.id)).path, "notes"), "utf8")).toBe("a\nb\nc\n");
});

test("steps that overlapped and wrote artifacts are reused together or not at all", async () => {
  const plan = (b: string, last: string) => [
    adds("a"),
    adds("b", b, { needs: [] }),
    step("show", `sort ${NOTES} # ${last}`),
  ];
  const box = inGit(project(plan("b", "1")));
  await box.run("run", "w.md");
  box.write({ "w.md": source(plan("b", "2")) });
  expect((await box.json("rerun")).output).toBe("a\nb");
  expect(box.lines("ran").sort()).toEqual(["a", "b", "show", "show"]);
  box.write({ "w.md": source(plan("c", "2")) });
  expect((await box.json("rerun")).output).toBe("a\nc");
});

test("what a unit wrote before a kill is still its own", async () => {
  const plan = (last: string) => [step("a", `echo a > ${NOTES}; echo written >> ran; ${HOLD}`), adds("b", last), SHOW];
  const box = inGit(project(plan("b")));
  await (await startUntil(box, 2)).kill("SIGKILL");
  box.write({ go: "" });
  await box.run("resume");
  box.write({ "w.md": source(plan("c")) });
  expect((await box.json("rerun")).output).toBe("a\nc");
  expect(box.lines("ran").filter((id) => id === "a")).toHaveLength(1);
});

test("a path in a reused result leads into the rerun's own folder", async () => {
  const env = { FILE: { from: "steps.a.output" } };
  const plan = (last: string) => [
    step("a", `echo a > ${NOTES}; echo ${NOTES}`),
    step("b", `echo ${last} >> "$FILE"`, { env }),
    SHOW,
  ];
  const box = inGit(project(plan("b")));
  await box.run("run", "w.md");
  box.write({ "w.md": source(plan("c")) });
  expect((await box.json("rerun")).output).toBe("a\nc");
});

test("a person's edit is an outside change, which --from brings along", async () => {
  const box = inGit(project([adds("a"), SHOW]));
  await box.run("run", "w.md");
  writeFileSync(join((await box.json("artifacts")).path, "notes"), "mine\n");
  expect(await outcome(box, "rerun")).toMatchObject({ code: 2, error: { code: "TREE_CHANGED" } });
  expect((await box.json("rerun", "--from", "show")).output).toBe("mine");
  expect((await box.json("rerun", "--from", "show")).output).toBe("mine");
});

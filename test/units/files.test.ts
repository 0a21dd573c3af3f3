import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { RunFolders } from "../../src/process/files.ts";
import { numbers, project } from "../flow/project.ts";
import { sandbox } from "../support/pawl.ts";

const LONG = "x".repeat(100_000);

function longFilesOf({ home }, id) {
  const folder = `${home}/runs/${id}`;
  return readdirSync(folder).filter((name) => name.endsWith(".json") && statSync(`${folder}/${name}`).size > 100_000);
}

test("a long text that several runs keep is on disk once, and outlasts the first of them", () => {
  const folders = new RunFolders(sandbox().home);
  const [first, second] = ["a", "b"].map((run) => folders.keep(run, "context.json", LONG, 0o600));
  expect(statSync(second).ino).toBe(statSync(first).ino);
  rmSync(folders.of("a"), { recursive: true });
  expect(readFileSync(second, "utf8")).toBe(LONG);
});

test("a copy that a command has written over is not passed on", () => {
  const folders = new RunFolders(sandbox().home);
  writeFileSync(folders.keep("a", "context.json", LONG, 0o600), "changed");
  expect(readFileSync(folders.keep("b", "context.json", LONG, 0o600), "utf8")).toBe(LONG);
});

test("the checks of a map's items each read a long input, and leave no copy of it", async () => {
  const gate = { each: true, run: 'test "$(wc -c < "$PAWL_CONTEXT")" -gt 100000' };
  const each = { id: "each", inputs: ["steps.long.output"], map: { over: numbers(5) }, run: 'echo "$PAWL_ITEM"', gate };
  const box = project([{ id: "long", run: "printf %0100000d 1" }, each]);
  const { id, status } = await box.json("run", "w.md");
  expect([status, longFilesOf(box, id).length]).toEqual(["completed", 1]);
});

test("the items of a graph each read a long input and their needs, and leave no copy of them", async () => {
  const items = numbers(5).map((index) => ({ id: `i${index}`, needs: index === 0 ? [] : [`i${index - 1}`] }));
  const run = `test "$(wc -c < "$PAWL_CONTEXT")" -gt 100000 && { grep -o 'needs.i.":' "$PAWL_CONTEXT" || echo none; }`;
  const each = { id: "each", inputs: ["steps.long.output"], map: { over: items, id: "id", needs: "needs" }, run };
  const box = project([{ id: "long", run: "printf %0100000d 1" }, each]);
  const { id, output } = await box.json("run", "w.md");
  expect(output).toEqual(["none", ...numbers(4).map((index) => `needs.i${index}":`)]);
  expect(longFilesOf(box, id)).toHaveLength(1);
});

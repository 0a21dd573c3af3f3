// The commands on an application's own database.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openSqlite } from "../../src/base/sqlite.ts";
import { open } from "../../src/sdk/index.ts";
import { type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";
import { startUi } from "../web/support.ts";
import { app, once } from "./support.ts";

const DB = ["--database", "app.db"];
const WAITS = once(`return (await step.waitForSignal({ signal: "go" })).data;`);

async function waitingRun(box: Sandbox) {
  return until(async () => (await box.json("list", ...DB, "--status", "waiting"))[0]);
}

/** A project with an application's database that has no run yet. */
async function withDatabase(files: Record<string, string>) {
  const { box, start } = app(`await open({ database: "app.db" });`, files);
  await start().done;
  return box;
}

test("an application's run is listed, is the latest, and takes the signal that status suggests", async () => {
  const { box, start } = app(WAITS);
  const program = start();
  const { id } = await waitingRun(box);
  expect(await box.json("list")).toEqual([]);
  expect((await box.sh("pawl status --json", { env: { PAWL_DATABASE_URL: "app.db" } })).json).toMatchObject({ id });

  const { next } = await box.json("status", ...DB);
  expect(next).toBe(`pawl signal --database ${box.path("app.db")} ${id} go`);
  expect((await box.run("status", ...DB)).stdout).toContain(`Continue with: ${next}\n`);
  const result = { next: "pawl status", hint: "pawl list" };
  expect(await box.sh(`${next} '${JSON.stringify(result)}'`, { cwd: ".." })).toMatchObject({ code: 0 });
  expect((await program.done).json).toEqual(result);
  expect(await box.json("output", ...DB)).toEqual(result);
  expect(await box.json("status", ...DB)).toMatchObject({ status: "completed", output: result });
  expect(await box.run("logs", ...DB)).toMatchObject({ code: 0 });
});

test("cancel stops an application's run, and the option wins over the variable", async () => {
  const { box, start } = app(WAITS);
  const program = start();
  const { id } = await waitingRun(box);
  box.env.PAWL_DATABASE_URL = "other.db";
  expect(await box.json("cancel", id, ...DB)).toMatchObject({ status: "canceled" });
  expect((await program.done).json).toMatchObject({ code: "CANCELED" });
  expect((await box.json("status", "zz", ...DB)).error.hint).toContain(`pawl list --database ${box.path("app.db")}`);
});

test("the dashboard serves an application's runs", async () => {
  const { box, start } = app(WAITS);
  start();
  const { id } = await waitingRun(box);
  const ui = await startUi(box, ...DB);
  expect((await ui.call("runs")).runs).toMatchObject([{ id }]);
});

test("a sleeping pawl.run needs no worker for as long as its program lives", async () => {
  const { box, start } = app(once(`await step.sleep("nap", "1h");`));
  const first = start();
  const { id } = await waitingRun(box);
  const isSaidUnserved = async () => (await box.run("status", id, ...DB)).stdout.includes("No worker serves the queue");
  expect(await isSaidUnserved()).toBe(false);
  await first.kill("SIGKILL");
  expect(await isSaidUnserved()).toBe(true);
  // The same key gives the same run, which is parked already.
  start();
  await until(async () => !(await isSaidUnserved()));
});

test("a detached process and its units use the same database, and quoted text is shown as it is", async () => {
  const steps = [
    { id: "draft", run: "echo then pawl status", gate: { human: "Is pawl list right?" } },
    { id: "count", run: "cd / && pawl list --all --json", output: { type: "array" } },
  ];
  const box = await withDatabase({ "flow.md": workflow({ steps }) });
  const { id } = (await box.sh("PAWL_DATABASE_URL=app.db pawl run flow.md --json")).json;
  const { stdout } = await box.run("questions", ...DB);
  expect(stdout).toContain("Is pawl list right?");
  expect(stdout).toContain("then pawl status\n");
  const [{ approve }] = await box.json("questions", ...DB);
  expect(stdout).toContain(approve);

  const { stderr } = await box.sh(`${approve} --detach`);
  expect(await box.sh(stderr.split("Follow it with: ")[1] as string)).toMatchObject({ code: 0 });
  await until(async () => (await box.json("status", ...DB)).status === "completed");
  expect(await box.json("output", id, "count", ...DB)).toMatchObject([{ id }]);
});

test("a database in the work tree is in no checkpoint, so a rewind leaves it whole", async () => {
  const box = await withDatabase({ "flow.md": workflow({ steps: [{ id: "write", run: "echo new > made.txt" }] }) });
  await box.sh("git init -q && git add flow.md && git commit -qm first");
  const { id } = (await box.sh("PAWL_DATABASE_URL=app.db pawl run flow.md --json")).json;
  expect(await box.json("rewind", id, ...DB)).toMatchObject({ files: ["made.txt"] });
  expect(await box.json("status", ...DB)).toMatchObject({ id, status: "completed" });
});

test("the same holds for a Markdown run that the application started", async () => {
  const code = `print(await (await open({ database: "app.db" })).run(markdown("flow.md")));`;
  const { box, start } = app(code, { "flow.md": workflow({ steps: [{ id: "write", run: "echo new > made.txt" }] }) });
  await box.sh("git init -q && git add flow.md && git commit -qm first");
  await start().done;
  expect(await box.json("rewind", ...DB)).toMatchObject({ files: ["made.txt"] });
  expect(await box.json("status", ...DB)).toMatchObject({ status: "completed" });
});

test("a file that is missing or is no Pawl database is refused, and nothing is made or changed", async () => {
  const box = sandbox({ "empty.db": "", "notes.txt": "Some notes.\n".repeat(100), "folder/keep": "", "shop.db": "" });
  const shop = openSqlite(box.path("shop.db"), { keepsJournalMode: true });
  shop.exec("CREATE TABLE orders (id INTEGER)");
  shop.close();
  const files = () =>
    readdirSync(box.cwd, { withFileTypes: true }).map((each) => [
      each.name,
      each.isFile() && readFileSync(box.path(each.name), "hex"),
    ]);
  const before = files();
  const reasons = {
    "missing.db": "there is no such file",
    folder: "there is no such file",
    "empty.db": "it is not a Pawl database",
    "shop.db": "it is not a Pawl database",
    "notes.txt": "it is not a SQLite database",
  };
  for (const [name, reason] of Object.entries(reasons)) {
    for (const command of [`pawl list --database ${name}`, `PAWL_DATABASE_URL=${name} pawl status`]) {
      const { code, stderr } = await box.sh(command);
      expect([code, stderr]).toEqual([2, expect.stringContaining(`${box.path(name)} cannot be used: ${reason}`)]);
    }
  }
  expect(await box.run("ui", "--database", "missing.db")).toMatchObject({ code: 2 });
  expect(files()).toEqual(before);
});

test.each(["", "mysql://me:hunter2@db", "host=db password=hunter2", "me:hunter2@db/app"])(
  "--database %j is refused, and not repeated",
  async (text) => {
    const { error } = await sandbox().json("list", "--database", text);
    expect(error.code).toBe("USAGE");
    expect(JSON.stringify(error)).not.toContain("hunter2");
  },
);

test("a database that the application opened itself keeps its journal mode", async () => {
  const box = sandbox({ "app.db": "" });
  const handle = openSqlite(box.path("app.db"), { keepsJournalMode: true });
  const pawl = await open({ database: handle });
  const { id } = await pawl.start({ name: "mail" });
  expect(await box.json("cancel", id, ...DB)).toMatchObject({ status: "canceled" });
  await pawl.close();
  expect(handle.prepare("PRAGMA journal_mode").all()).toMatchObject([{ journal_mode: "delete" }]);
  handle.close();
});

test("a database in a folder that does not exist is refused with that cause", async () => {
  const box = sandbox();
  await expect(open({ database: box.path("missing/app.db") })).rejects.toThrow(
    `there is no folder ${box.path("missing")}`,
  );
});

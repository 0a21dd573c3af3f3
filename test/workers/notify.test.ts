import { join } from "node:path";
import { expect, test } from "vitest";
import { type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";
import { startWorker, submit } from "./workers.ts";

const TELL = 'cat >> "$OUT/json"; echo "$PAWL_EVENT $PAWL_MESSAGE" >> "$OUT/told"';
const ASKS_THEN_FAILS = [
  { id: "draft", run: "true", gate: { human: "Ship\nit?" } },
  { id: "ship", run: "test -e fixed" },
];

function project(steps: object[], notify: object[] = [{ run: TELL }]) {
  const box = sandbox({ "w.md": workflow({ steps }) });
  box.env.OUT = box.root;
  box.write({ [join(box.home, "config.yaml")]: JSON.stringify({ notify }) });
  return box;
}

const events = (box: Sandbox) => box.lines("../told").map((line) => line.split(" ")[0]);

test("each change is sent once, with the run's JSON and a line for a person, and no replay sends it again", async () => {
  const box = project(ASKS_THEN_FAILS);
  const { id } = await box.json("run", "w.md");
  expect(box.lines("../told")).toEqual([
    `waiting w ${id.slice(0, 8)} is waiting: Ship it? (pawl approve ${id} draft@1)`,
  ]);
  await box.run("resume");
  await box.run("approve", id);
  await box.run("resume");
  box.write({ fixed: "" });
  await box.run("resume");
  await box.run("resume");
  expect(events(box)).toEqual(["waiting", "failed", "failed", "completed"]);
  expect(JSON.parse(box.lines("../json")[3])).toEqual(await box.json("status"));
});

test("workers send each change once between them, and a question while another step still works", async () => {
  const busy = { id: "busy", needs: [], run: "until test -e fixed; do sleep 0.05; done" };
  const box = project([ASKS_THEN_FAILS[0], busy], [{ run: TELL, on: ["waiting", "completed"] }]);
  const workers = await Promise.all([startWorker(box), startWorker(box)]);
  const id = await submit(box);
  await until(() => events(box).length > 0);
  box.write({ fixed: "" });
  await box.run("approve", id);
  await until(() => events(box).includes("completed"));
  await Promise.all(workers.map((worker) => worker.kill("SIGTERM")));
  expect(events(box)).toEqual(["waiting", "completed"]);
});

test.each(["resume", "worker"])("a notice that a kill cut short is sent by the next %s", async (command) => {
  const killOnce = `test -e "$OUT/killed" || { touch "$OUT/killed"; kill -9 $PPID; exit; }; ${TELL}`;
  const box = project([{ id: "a", run: "true" }], [{ run: killOnce }]);
  expect((await box.run("run", "w.md")).signal).toBe("SIGKILL");
  expect(events(box)).toEqual([]);
  box.start(command);
  await until(() => events(box).length > 0);
  await box.run("resume");
  expect(events(box)).toEqual(["completed"]);
});

test("a failing notifier is reported, and fails neither the run nor the next notifier", async () => {
  const box = project(
    [{ id: "a", run: "true" }],
    [{ run: "echo no route >&2; exit 7" }, { run: ["missing"] }, { run: TELL }],
  );
  const { code, stderr } = await box.run("run", "w.md");
  expect(code).toBe(0);
  expect(stderr).toMatch(/exited with 7: no route\n.*could not start/);
  expect(events(box)).toEqual(["completed"]);
});

test("a project's notifier runs only as the user has trusted it, with the script that it names", async () => {
  const box = project([{ id: "a", run: "true" }], []);
  box.write({ "pawl.yaml": "notify: [{ run: ./tell.sh }]", "tell.sh": `#!/bin/sh\n${TELL}` });
  expect((await box.run("run", "w.md")).stderr).toContain("pawl trust <workflow>");
  expect(await box.json("trust", "w.md", "--dry-run")).toMatchObject({ trusted: false });
  await box.run("run", "w.md");
  expect(events(box)).toEqual([]);
  expect((await box.run("trust", "w.md")).stdout).toContain("./tell.sh");
  await box.run("run", "w.md");
  expect(events(box)).toEqual(["completed"]);
  box.write({ "tell.sh": `#!/bin/sh\n${TELL} # edited` });
  expect((await box.run("run", "w.md")).stderr).toContain("pawl trust <workflow>");
  expect(events(box)).toEqual(["completed"]);
});

test("a message counts the failures that were let pass, and its command names an application's database", async () => {
  const box = project([{ id: "try", run: "false", on_error: "continue" }, ASKS_THEN_FAILS[0]]);
  await box.run("run", "w.md");
  const database = join(box.home, "pawl.db");
  box.env.PAWL_DATABASE_URL = database;
  const { id } = await box.json("run", "w.md");
  await box.run("approve", id);

  expect(box.lines("../told").slice(1)).toEqual([
    expect.stringContaining(`(pawl approve --database ${database} ${id} draft@1)`),
    `completed w ${id.slice(0, 8)} completed: 1 of its items or steps failed`,
  ]);
});

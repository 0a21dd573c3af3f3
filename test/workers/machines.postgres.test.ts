// Two sandboxes on one database stand for two machines: neither can read the other's logs or adopt its processes.
import { expect, test } from "vitest";
import { identify } from "../../src/base/process.ts";
import { open } from "../../src/sdk/index.ts";
import { HOLD, project, step, useAgent } from "../flow/project.ts";
import { sandbox, until } from "../support/pawl.ts";
import { query, reaches, share, startWorker, submit } from "./workers.ts";

const textOf = (entries: any[]) => entries.map(({ text }) => text).join("");

test("doctor and a service file show the database without its password", async () => {
  const box = sandbox({ "t.yml": 'version: 4\nrun: "true"\nschedule: "@daily"\n' });
  const url = await share(box);
  box.env.PAWL_DATABASE_URL = `${url.replace("@", ":hunter2@")}?password=hunter2`;
  const shown = `${url.replace("@", ":***@")}?password=***`;
  expect(await box.json("doctor")).toContainEqual({ name: "database", ok: true, detail: shown });
  const { stdout } = await box.run("schedule", "enable", "t.yml", "--service", "systemd");
  expect(stdout).toContain(`"PAWL_DATABASE_URL=${shown}"`);
});

test("--database makes no tables, shows an application's runs, and prints no password", async () => {
  const box = sandbox();
  const url = await share();
  const option = ["--database", url.replace("@", ":hunter2@")];
  expect((await box.json("list", ...option)).error.message).toContain("it is not a Pawl database");
  expect(await query(url, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'pawl%'")).toEqual([]);
  const pawl = await open({ database: url });
  const { id } = await pawl.start({ name: "mail" }).finally(() => pawl.close());
  expect(await box.json("status", ...option)).toMatchObject({
    id,
    next: `pawl worker --database '${url.replace("@", ":***@")}' --queue default`,
  });
  // Machines that share a database through the variable each list their own project's runs.
  expect((await box.sh("pawl list --json", { env: { PAWL_DATABASE_URL: url } })).json).toEqual([]);
});

test("logs and output are read from another machine, redacted, and bounded", async () => {
  const steps = [step("leak", "echo key $DEPLOY_TOKEN"), step("flood", "seq 200000 >&2"), { id: "ask" }];
  const [here, there] = [project(steps, {}, "## ask\n\nThink.\n"), sandbox()];
  useAgent(here, "say pondering; finish done");
  const url = await share(here, there);
  there.env.DEPLOY_TOKEN = "s3cr3t-on-the-worker";
  await startWorker(there);
  expect((await here.json("run", "w.md", "--queue", "default")).output).toBe("done");
  const { id } = await here.json("status");

  expect(textOf(await here.json("logs", id, "leak"))).toMatch(/^key \S*redacted/i);
  expect(await query(url, "SELECT seq FROM pawl_events WHERE value LIKE '%s3cr3t%'")).toEqual([]);
  expect(textOf(await here.json("logs", id, "ask"))).toBe(textOf(await there.json("logs", id, "ask")));
  expect(textOf(await here.json("logs", id, "ask"))).toContain("pondering");
  const whole = textOf(await there.json("logs", id, "flood"));
  const [head = "", leftOut, tail = ""] = textOf(await here.json("logs", id, "flood")).split(
    /\n\[(\d+) characters.*\]\n/,
  );
  expect([whole.startsWith(head), whole.endsWith(tail), head.length + tail.length]).toEqual([true, true, 256 * 1024]);
  expect(Number(leftOut)).toBe(whole.length - 256 * 1024);
});

test("a worker on the same machine adopts a dead one's unit and keeps it past the first lease", async () => {
  const [here, there] = [project([step("deploy", `echo before; ${HOLD}; echo after`)]), sandbox()];
  const url = await share(here, there);
  const first = await startWorker(here, "--lease", "10s");
  const id = await submit(here);
  const following = there.start("logs", id, "-f", "--json");
  await until(() => following.stdout.includes("before"));
  await startWorker(here, "--lease", "30s");
  await first.kill("SIGKILL");
  // The second worker, whose lease is 30s, has renewed it after the first lease would have ended.
  const end = Date.now() + 10_000;
  await until(async () => (await query(url, "SELECT due_at FROM pawl_runs"))[0].due_at > end + 30_000, 60_000);
  here.write({ go: "" });
  expect(textOf((await following.done).json)).toBe("before\nafter\n");
  expect(here.lines("ran")).toEqual(["deploy"]);
});

// It ignores SIGTERM, and its second execution says whether the first is still there.
const STUBBORN = `if [ -e pid ]; then ps -o stat= -p $(cat pid) | grep -qv Z && echo overlapped || echo alone
else trap '' TERM; echo $$ > pid; while :; do sleep 0.1; done; fi`;

test("a frozen worker's unit is gone before another machine takes the run", async () => {
  const [here, there] = [project([step("deploy", STUBBORN)]), sandbox()];
  await share(here, there);
  const frozen = await startWorker(here, "--lease", "4s");
  const id = await submit(here);
  await until(() => here.lines("pid").length === 1);
  await startWorker(there);
  frozen.child.kill("SIGSTOP");
  expect((await reaches(there, id, "completed")).output).toBe("alone");
  frozen.child.kill("SIGCONT");
  expect((await frozen.kill("SIGTERM")).code).toBe(0);
  expect(here.lines("ran")).toEqual(["deploy", "deploy"]);
  expect(textOf(await here.json("logs", id))).toBe("alone\n");
});

test("a dead worker's unit is ended as the lease runs out, and gives no result", async () => {
  const box = project([step("deploy", STUBBORN)]);
  await share(box);
  const worker = await startWorker(box, "--lease", "4s");
  const id = await submit(box);
  await until(() => box.lines("pid").length === 1);
  await worker.kill("SIGKILL");
  await until(() => !identify(Number(box.read("pid"))));
  await startWorker(box);
  expect((await reaches(box, id, "completed")).output).toBe("alone");
});

test("cancel from another machine returns once the unit is gone", async () => {
  const [here, there] = [project([step("deploy", STUBBORN)]), sandbox()];
  await share(here, there);
  await startWorker(there);
  const id = await submit(here);
  await until(() => here.lines("pid").length === 1);
  await here.run("cancel", id);
  expect(identify(Number(here.read("pid")))).toBeUndefined();
});

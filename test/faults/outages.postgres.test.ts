// Each test has a cluster to itself, and Pawl reaches it through a cable on loopback.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { awaits, HOLD, numbers, project, step } from "../flow/project.ts";
import { type Sandbox, until } from "../support/pawl.ts";
import { startPostgres } from "../support/postgres.ts";
import { reaches, startWorker } from "../workers/workers.ts";
import { expectNothingRaw, explained } from "./support.ts";

async function database(box: Sandbox) {
  const cluster = await startPostgres();
  const sockets = new Set<Socket>();
  let isCut = false;
  const cable = createServer({ noDelay: true }, (client) => {
    const server = connect(cluster.port, "127.0.0.1").setNoDelay();
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(from.on("error", () => {}).on("close", () => isCut || to.destroy()));
      from.on("data", (data) => isCut || to.write(data));
    }
  });
  await once(cable.listen(0, "127.0.0.1"), "listening");
  /** What was sent meanwhile is lost, so no connection survives. */
  const mend = () => {
    isCut = false;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    mend();
    cable.close();
    return cluster.stop();
  });
  box.env.PAWL_DATABASE_URL = cluster.url.replace(`:${cluster.port}`, `:${(cable.address() as AddressInfo).port}`);
  const cut = () => {
    isCut = true;
  };
  return { ...cluster, mend, cut };
}

const ITEMS = numbers(60);
const each = step("each", `[ $PAWL_ITEM != 59 ] || ${HOLD}; sleep 0.05; echo $PAWL_ITEM`, { map: { over: ITEMS } });
const onceEach = ITEMS.map((item) => `each:${item}`).sort();
const progress = (box: Sandbox, executions: number) => until(() => box.lines("ran").length >= executions, 100_000);

describe.each([
  ["a run in the foreground", []],
  ["a worker, and the command that follows it", ["--queue", "default"]],
])("under %s", (_name, queue) => {
  test("restarts and a short cut cost nothing", async () => {
    const box = project([each]);
    const server = await database(box);
    const worker = queue.length > 0 ? await startWorker(box) : undefined;
    const running = box.start("run", "w.md", "--json", ...queue);
    for (const executions of [5, 25]) await progress(box, executions).then(server.restart);
    await progress(box, 60);
    server.cut();
    box.write({ go: "" });
    await box.sh("sleep 1");
    server.mend();
    const result = await running.done;
    explained(result, 0);
    expect([result.json.output, box.lines("ran").sort()]).toEqual([ITEMS.map(String), onceEach]);
    if (worker) expectNothingRaw(await worker.kill("SIGTERM"));
  });
});

const STEPS = [step("first"), step("ends", `${awaits("away")}; touch ended`), step("last")];

test("a server that is down is named, and nothing starts", async () => {
  const box = project(STEPS);
  await (await database(box)).halt();
  for (const command of ["run w.md", "status", "worker"])
    explained(await box.sh(`pawl ${command}`), 2, "STORE_FAILED", "127.0.0.1", "server is running");
  expect(box.lines("ran")).toEqual([]);
});

/** Makes time pass ten times as fast once the file `away` exists, since Pawl waits three minutes for the database. */
const HASTE = `const now = Date.now;
let since;
Date.now = () => {
  since ??= require("node:fs").existsSync(__dirname + "/away") ? now() : undefined;
  return now() + (since ? 9 * (now() - since) : 0);
};`;

describe("an outage that outlasts all patience", { timeout: 240_000 }, () => {
  test("stops a run in the foreground, and the command that it names keeps what had ended meanwhile", async () => {
    const box = project(STEPS);
    const server = await database(box);
    box.write({ "haste.cjs": HASTE });
    box.env.NODE_OPTIONS = `--require ${box.path("haste.cjs")}`;
    const running = box.start("run", "w.md");
    delete box.env.NODE_OPTIONS;
    await progress(box, 2);
    await server.halt();
    box.write({ away: "" });
    const next = explained(await running.done, 2, "Waiting for the database", "STORE_FAILED", "server is running");
    await server.start();
    expect([(await box.sh(next)).stdout, box.lines("ran")]).toEqual(["last\n", ["first", "ends", "last"]]);
  });

  test("has a worker that is cut off end its unit before the lease does, and go on when it is back", async () => {
    const box = project([step("first"), step("cut", `trap 'touch ended; exit 1' TERM; ${HOLD}`), step("last")]);
    const server = await database(box);
    const worker = await startWorker(box, "--lease", "20s");
    const { id } = await box.json("run", "w.md", "--queue", "default", "--detach");
    await progress(box, 2);
    server.cut();
    await until(() => box.exists("ended"), 100_000);
    box.write({ go: "" });
    server.mend();
    expect((await reaches(box, id, "completed")).output).toBe("last");
    expect(box.lines("ran")).toEqual(["first", "cut", "cut", "last"]);
    expectNothingRaw(await worker.kill("SIGTERM"));
  });
});

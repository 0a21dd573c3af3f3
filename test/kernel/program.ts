// A user's program, for the tests that need real processes: node program.mjs <what> <options as JSON>
import { appendFileSync, existsSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Attempt, defineWorkflow, open } from "../../src/sdk/index.ts";

const [what, json] = process.argv.slice(2);
const { database, tablePrefix, ...options } = JSON.parse(json);

const log = (line: unknown) => appendFileSync("log", `${line}\n`);

async function file(name: string, { signal }: Attempt) {
  while (!existsSync(name)) await sleep(10, null, { signal });
}

/** Signals itself, once, if the test has made this file. From here no transaction of Pawl's own can be open on SQLite. */
function strike(name: string, signal: NodeJS.Signals) {
  if (!existsSync(name)) return;
  rmSync(name);
  log(name);
  process.kill(process.pid, signal);
}

const long = defineWorkflow({ name: "long" }, async ({ input, step }) => {
  const pid = await step.run({ name: "long", slot: { name: "only", limit: 1 } }, async (attempt) => {
    log("began");
    attempt.signal.addEventListener("abort", () => log(`aborted ${attempt.signal.reason.code}`));
    strike("freeze", "SIGSTOP");
    await file("finish", attempt);
    return process.pid;
  });
  const signals = [];
  while (signals.length < Number(input)) signals.push((await step.waitForSignal({ signal: "news" }))?.data);
  return { pid, signals };
});

const sibling = defineWorkflow({ name: "sibling" }, async ({ step }) => {
  const [kept] = await Promise.all([
    step.run({ name: "slow" }, (attempt) => file("finish", attempt).then(() => log("slow") ?? "kept")),
    step.sleep("nap", 100).then(() => step.waitForSignal({ signal: "go" })),
  ]);
  return kept;
});

const race = defineWorkflow({ name: "race" }, async ({ step }) => {
  const order: string[] = [];
  const runners = ["a", "b", "c"].map((signal) => step.waitForSignal({ signal }).then(() => signal));
  runners.push(step.waitForSignal({ signal: "arm" }).then(() => step.sleep("timer", 60).then(() => "timer")));
  for (const runner of runners) runner.then((name) => order.push(name) && strike(`kill after ${name}`, "SIGKILL"));
  log(`winner ${await Promise.race(runners)}`);
  await Promise.all(runners);
  return order;
});

const child = defineWorkflow({ name: "child" }, ({ input, step }) =>
  step.run({ name: "work" }, () => sleep(Number(input) % 5, input)),
);

/** Each of its waits ends at about the moment at which it parks. */
const restless = defineWorkflow({ name: "restless" }, async ({ input, step }) => [
  await step.runWorkflow(child, input, { queue: "children" }),
  (await step.waitForSignal({ signal: "go" }))?.data,
]);

const poison = defineWorkflow({ name: "poison" }, async ({ step }) => {
  await step.run({ name: "sound" }, () => log("sound"));
  return step.run({ name: "deadly" }, () => (existsSync("mended") ? "survived" : process.kill(process.pid, "SIGKILL")));
});

const signalled = defineWorkflow({ name: "signalled" }, async ({ input, step }) => {
  const die = () => process.kill(process.pid, "SIGKILL");
  await step.waitForSignal({ signal: "go" });
  return input === "in step deadly" ? step.run({ name: "deadly" }, die) : die();
});

const ledger = defineWorkflow({ name: "ledger" }, async ({ step }) => {
  for (const item of [1, 2]) {
    await step.transaction("book", async (connection) => {
      await (connection.exec ?? connection.query).call(connection, `INSERT INTO ${tablePrefix}ledger VALUES (${item})`);
      strike(`kill in ${item}`, "SIGKILL");
    });
    strike(`kill after ${item}`, "SIGKILL");
  }
});

const brief = defineWorkflow({ name: "brief" }, async ({ step }) => {
  await step.run({ name: "work", timeout: "1h", slot: { name: "only", limit: 1 } }, () => log("work"));
  await Promise.race([step.sleep("nap", 60), step.sleep("long", "1h")]);
  return step.runWorkflow(child, 5, { timeout: "1h" });
});

const speak = defineWorkflow({ name: "speak" }, ({ step }) =>
  step.run({ name: "answer" }, async (attempt) => {
    attempt.write("Hello");
    await file("finish", attempt);
    attempt.write("world");
  }),
);

const workflows = [speak, long, sibling, race, child, restless, poison, signalled, ledger];
const pawl = await open({ database, tablePrefix, workflows });
if (what === "work") pawl.worker(options);
else console.log(await pawl.run(brief, null, { deadlineAt: "1h", idempotencyKey: "once" }));
if (what === "run and close") await pawl.close();
if (what === "run, serve and stop") await pawl.worker().stop();

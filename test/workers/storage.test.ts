import { expect, test } from "vitest";
import { sandbox } from "../support/pawl.ts";
import { startWorker } from "./workers.ts";

const SHARED = `import { defineWorkflow } from "pawl";
export const database = process.env.PAWL_HOME + "/pawl.db";
export const serializer = { stringify: (value) => JSON.stringify([value]), parse: (text) => JSON.parse(text)[0] };
export const greet = defineWorkflow({ name: "greet" }, ({ input }) => ({ hello: input }));`;

const start = (options: string) => `import { open } from "pawl";
import { database, greet, serializer } from "./shared.mjs";
const pawl = await open({ database, ${options} });
console.log(JSON.stringify(await (await pawl.start(greet, "you")).result().catch(({ code }) => code)));
await pawl.close();`;

const EXPORTS = 'export { greet, serializer } from "./shared.mjs";';
const OPENS = `import { mkdirSync } from "node:fs";
import { open } from "pawl";
import { database, serializer } from "./shared.mjs";
mkdirSync(process.env.PAWL_HOME);
await open({ database, serializer, tablePrefix: "jobs_" });
export { greet } from "./shared.mjs";`;

test.for([
  ["exports", `${EXPORTS} export const tablePrefix = "jobs_";`, 'serializer, tablePrefix: "jobs_"', { hello: "you" }],
  ["opens with", OPENS, 'serializer, tablePrefix: "jobs_"', { hello: "you" }],
  ["lacks", 'export { greet } from "./shared.mjs";', "serializer", "SERIALIZER_MISMATCH"],
  ["alone has", EXPORTS, "", "SERIALIZER_MISMATCH"],
] as const)("a worker, and the storage that its module %s", async ([_how, jobs, options, result]) => {
  const box = sandbox({ "shared.mjs": SHARED, "jobs.mjs": jobs, "start.mjs": start(options) });
  await startWorker(box, "jobs.mjs");
  expect((await box.sh("node start.mjs")).json).toEqual(result);
});

test("modules that disagree on their tables are refused", async () => {
  const module = (prefix: string) => `${EXPORTS} export const tablePrefix = "${prefix}";`;
  const box = sandbox({ "shared.mjs": SHARED, "a.mjs": module("a_"), "b.mjs": module("b_") });
  expect((await box.json("worker", "a.mjs", "b.mjs")).error.message).toContain("more than one tablePrefix");
});

// Compiled, and never run. A line under `@ts-expect-error` that the compiler accepts is an error too.
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { defineWorkflow, defineWorkflowSpec, type Json, open } from "pawl";
import { command, markdown, markdownRuns, prompt } from "pawl/agents";
import { openTest } from "pawl/testing";
import * as v from "valibot";
import * as z from "zod";

/** Unlike assignment, this is not satisfied by `any`. */
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function exactly<Wanted>(): <Got>(
  value: Got,
  ...mismatch: Same<Got, Wanted> extends true ? [] : [never]
) => void;

// @ts-expect-error: the check itself can fail
exactly<string>()(JSON.parse(""));

const zodSchema = z.object({ size: z.string().transform(Number), tags: z.array(z.string()).default([]) });
const measure = defineWorkflow({ name: "measure", schema: zodSchema }, async ({ input, step }) => {
  exactly<{ size: number; tags: string[] }>()(input);
  exactly<number[]>()(await step.map({ name: "each" }, input.tags, async (tag, { index }) => tag.length + index));
  exactly<string | null>()(await step.run({ name: "maybe" }, () => input.tags.at(0)));
  exactly<{ id: number }>()(await step.transaction("insert", () => ({ id: 1 })));
  exactly<{ data: boolean } | null>()(await step.waitForSignal({ signal: "go", schema: v.boolean() }));
  return step.run({ name: "double" }, () => ({ doubled: input.size * 2 }));
});

const valibotSchema = v.object({ count: v.pipe(v.number(), v.transform(String)) });
const parent = defineWorkflow({ name: "parent", schema: valibotSchema }, async ({ input, step }) => {
  exactly<{ count: string }>()(input);
  // @ts-expect-error: a child takes what its schema takes, and not what that gives
  await step.runWorkflow(measure, { size: 1 });
  // @ts-expect-error: a step needs a name
  await step.run({}, () => 1);
  return (await step.runWorkflow(measure, { size: input.count })).doubled;
});

defineWorkflow({ name: "public" }, async ({ step, run }) => {
  exactly<boolean>()(run.patched("change"));
  await step.run({ name: "say" }, ({ write }) => write("word"));
  // @ts-expect-error: only the interpreter has it
  await step.run({ name: "a", admit: async () => () => {} }, () => 1);
  // @ts-expect-error: only the interpreter has it
  await step.run({ name: "a", stopsRun: () => true }, () => 1);
  // @ts-expect-error: only the interpreter has it
  await step.map({ name: "a", duringBackoff: async () => {} }, [1], () => 1);
  // @ts-expect-error: only the interpreter has it
  await step.runWorkflow(measure, { size: "1" }, { resumeWith: () => 1 });
  // @ts-expect-error: only the interpreter has it
  await step.run({ name: "a" }, ({ leaseLeft }) => leaseLeft());
  // @ts-expect-error: only the interpreter has it
  return run.resumes;
});

const review = markdown<{ base: string }, string[]>("review.md");
const units = defineWorkflow({ name: "units" }, async ({ step }) => {
  const [name, run] = ["unit", "true"];
  exactly<string | null>()(await command(step, { name, run }));
  exactly<string[]>()(await command(step, { name, run, output: "lines" }));
  exactly<Json>()(await command(step, { name, run, output: { type: "object", required: ["a"] } }));
  exactly<{ size: number; tags: string[] }>()(await prompt(step, { name, prompt: "Go", output: zodSchema }));
  const output = toStandardJsonSchema(v.object({ ok: v.boolean() }));
  exactly<{ ok: boolean }>()(await prompt(step, { name, prompt: "Go", output, gate: { rubric: "It is so." } }));
  exactly<string[]>()(await step.runWorkflow(review, { base: "main" }));
  // @ts-expect-error: only a command gives lines
  await prompt(step, { name, prompt: "Go", output: "lines" });
  // @ts-expect-error: a model cannot be told of a schema that has no JSON form
  await prompt(step, { name, prompt: "Go", output: v.string() });
});

const elsewhere = defineWorkflowSpec<{ to: string }, boolean>({ name: "elsewhere" });
const workflows = [measure, parent, units, review, markdownRuns];
const pawl = await open({ database: "app.db", workflows });

exactly<{ doubled: number }>()(await pawl.run(measure, { size: "1" }));
exactly<number>()(await (await pawl.start(parent, { count: 1 }, { priority: 1 })).result());
exactly<boolean>()(await (await pawl.start(elsewhere, { to: "a" })).result());
exactly<string[]>()(await pawl.run(review, { base: "main" }));
exactly<Json>()(await pawl.run(markdown("other.md")));
exactly<number>()(await (await openTest({ workflows })).pawl.run(parent, { count: 1 }));
await pawl.run(units, null, { concurrency: { key: "k", limit: 1 }, rateLimit: { key: "k", limit: 1, period: "1s" } });
for await (const { value } of pawl.get("id").stream<string>("say")) exactly<string>()(value);

// @ts-expect-error: the wrong type
await pawl.run(measure, { size: 1 });
// @ts-expect-error: the wrong type
await pawl.start(parent, { count: "1" });
// @ts-expect-error: the input is needed
await pawl.run(parent);
// @ts-expect-error: a key that the schema does not have
await pawl.run(parent, { count: 1, extra: true });
// @ts-expect-error: the wrong params
await pawl.run(review, { bsae: "main" });
// @ts-expect-error: a spec has no code to run
await pawl.run(elsewhere, { to: "a" });
// @ts-expect-error: a schedule's input is checked too
await pawl.schedule(parent, {}, { cron: "0 * * * *" });

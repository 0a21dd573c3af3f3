// Bodies that have OpenWorkflow's own types, given to Pawl with no cast. Only types are imported from it.
import type { RetryPolicy, Workflow, WorkflowRunMetadata } from "openworkflow";
import { defineWorkflow, open } from "pawl";
import * as z from "zod";

type Body<Input, Output> = Workflow<Input, Output, Input>["fn"];

const quickly: Partial<RetryPolicy> = { maximumAttempts: 4, initialInterval: "1 millisecond", maximumInterval: "2ms" };
let weighings = 0;

const weighBody: Body<{ crate: string }, number> = ({ input, step }) =>
  step.run({ name: "scale", retryPolicy: quickly }, () => {
    if (++weighings < 4) throw new Error("The scale has not settled");
    return input.crate.length;
  });
const weigh = defineWorkflow({ name: "weigh" }, weighBody);

const loadBody: Body<{ crates: string[] }, unknown> = async ({ input, step, run, version }) => {
  const about: WorkflowRunMetadata = run;
  const weights: number[] = [];
  for (const crate of input.crates) weights.push(await step.runWorkflow(weigh.spec, { crate }, { timeout: "1 hour" }));
  const labels = await Promise.all(input.crates.map((crate) => step.run({ name: "label" }, () => `#${crate}`)));
  const nothing = await step.run({ name: "sweep" }, () => undefined);
  await step.sleep("rest", "5 Milliseconds");
  const cleared = await step.waitForSignal({ signal: "customs", schema: z.object({ stamp: z.number() }) });
  const late = await step.waitForSignal({ name: "stowaway", signal: "never", timeout: new Date(0) });
  const { workflowRunIds } = await step.sendSignal({ signal: "sailed", data: { weights } });
  const isDated = about.createdAt instanceof Date && about.startedAt instanceof Date;
  const stamp = cleared?.data.stamp;
  return { weights, labels, nothing, stamp, late, workflowRunIds, version, name: about.workflowName, isDated };
};
const schema = z.object({ crates: z.array(z.string()) });
const load = defineWorkflow({ name: "load", version: "2", schema }, loadBody);

const pawl = await open({ database: "moved.db", workflows: [weigh, load] });
pawl.worker();
const handle = await pawl.start(load, { crates: ["tea", "salt"] });
await pawl.signal(handle.id, "customs", { stamp: 7 });
console.log(JSON.stringify(await handle.result()));
await pawl.close();

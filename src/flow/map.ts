import type { Json } from "../base/json.ts";
import { WorkflowError } from "../kernel/index.ts";
import type { MapStep } from "../plan/plan.ts";
import { subjectOf } from "./checks.ts";
import { checkOutput, NEEDS_RERUN } from "./errors.ts";
import { Tries } from "./gate.ts";
import { Items } from "./items.ts";
import type { Job, Lane } from "./job.ts";
import { reduce } from "./reduce.ts";
import { bind, describe, read } from "./references.ts";
import { stepSignature } from "./signature.ts";

export async function runMap(job: Job, step: MapStep): Promise<Json> {
  const items = itemsOf(job, step);
  job.tell({ type: "started", items: items.length, past: job.reuse?.past?.id });
  // A missing input is the step's failure, not one of each item that `on_error` could let pass.
  job.context();
  const width = widthOf(job, step, items.length);

  async function pass(lane: Lane): Promise<Json> {
    job.tolerated.length = 0;
    const each = new Items(job, step, lane, items, width);
    await each.run();
    return reduce(step.reducer, each.results.all(), each.failures);
  }

  const { unit, gate, output: schema } = step;
  if (!gate || gate.each) {
    const result = await pass(job.lane);
    return checkOutput("The result", schema, result, new AggregateError(job.tolerated));
  }
  const subject = await subjectOf(job, job.lane, { unit, gate, schema });
  const bound = [unit.env, unit.kind === "child" ? unit.with : {}]
    .flatMap(Object.values)
    .filter(({ from }) => from?.startsWith("steps"));
  const key = [stepSignature(step, job.scope.plan), job.hash, items, bound.map(({ from }) => read(from, job.scope))];
  const tries = new Tries(job, job.lane, subject, key);
  const copied = await tries.copyAccepted();
  if (copied) return copied.value;
  for (;;) {
    const result = await tries.produce(pass);
    if (!(await tries.accepts(result))) continue;
    if (job.tolerated.length === 0) tries.remember(result);
    return result;
  }
}

function itemsOf({ scope }: Job, { over }: MapStep): Json[] {
  const items = bind(over, scope);
  const source = "from" in over ? over.from : "map.over";
  if (!Array.isArray(items)) {
    const hint =
      typeof items === "string"
        ? "Give the step that prints it `output: lines` or a list schema, then use `pawl rerun`."
        : NEEDS_RERUN;
    throw new WorkflowError(`A map needs a list, and ${source} is ${describe(items)}`, { code: "MAP_INVALID", hint });
  }
  if (items.length > scope.plan.maxMapItems) {
    throw new WorkflowError(`${source} has ${items.length} items, and the limit is ${scope.plan.maxMapItems}`, {
      code: "MAP_TOO_LARGE",
      hint: "Raise limits.mapItems in the configuration, then use `pawl rerun`.",
    });
  }
  return items;
}

function widthOf(job: Job, { unit, concurrency, queue }: MapStep, count: number): number {
  const { tree, plan } = job.scope;
  if (queue !== undefined) return concurrency;
  const most = tree.slots.size;
  if (Math.min(concurrency, count) > most)
    job.notice(`${most} items run at a time, not ${concurrency}: see workflow.maxConcurrency`);
  const engine = unit.kind === "prompt" && !Array.isArray(unit.engine) ? unit.engine.name : undefined;
  return Math.min(concurrency, most, engine === undefined ? most : tree.slots.ofEngine(plan, engine).limit);
}

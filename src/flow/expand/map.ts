import type { Json } from "../../base/json.ts";
import { WorkflowError } from "../../kernel/index.ts";
import { type Graph, graphOf } from "../../plan/graph.ts";
import type { GraphKeys, MapStep } from "../../plan/plan.ts";
import { subjectOf } from "../check/checks.ts";
import { GateTries } from "../check/gate.ts";
import { checkOutput, NEEDS_RERUN } from "../errors.ts";
import { candidatesFor } from "../execute/engines.ts";
import type { Job, Lane } from "../job.ts";
import { inSharedSpan } from "../record/shared.ts";
import { bind, describe } from "../references.ts";
import { Isolation } from "./isolation.ts";
import { Items } from "./items.ts";
import { reduce } from "./reduce.ts";

export async function runMap(job: Job, step: MapStep): Promise<Json> {
  const items = itemsOf(job, step);
  // The ids in a dry run's sample list are placeholders, so they do not form a graph.
  const isGraph = step.graph && !job.scope.tree.services.dryRun?.isSample(items);
  const graph = isGraph ? checkedGraph(items, step.graph as GraphKeys) : undefined;
  job.emit({ type: "started", items: items.length, gated: step.gate?.each || undefined });
  // Reading the inputs here makes a missing one fail the step, so that `on_error` cannot tolerate it item by item.
  job.context();
  const concurrency = concurrencyOf(job, step, items.length);

  const { unit, gate, output: schema } = step;
  const isolation = unit.worktree && (await Isolation.begin(job, job.lane, step));
  const isGatedWhole = gate !== undefined && !gate.each;

  async function pass(lane: Lane): Promise<Items> {
    job.tolerated.length = 0;
    const run = (own: Lane): Promise<Items> =>
      new Items(job, step, own, { items, concurrency, isolation, graph }).run();
    return isolation ? run(lane) : inSharedSpan(job, lane, isGatedWhole ? { ...step, gate: undefined } : step, run);
  }

  const resultOf = (each: Items): Json => reduce(step.reducer, each.results.all(), each.failures);
  if (!isGatedWhole)
    return checkOutput("The result", schema, resultOf(await pass(job.lane)), new AggregateError(job.tolerated));
  const subject = isolation
    ? { unit, gate, schema, base: null }
    : await subjectOf(job, job.lane, { unit, gate, schema });
  const tries = new GateTries(job, job.lane, subject);
  for (;;) {
    const each = await pass(tries.lane);
    const result = resultOf(each);
    if (!(await tries.accepts(result, { items: isolation && each.changes() }))) continue;
    if (job.tolerated.length === 0) tries.recordAccepted(result);
    await each.land();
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

function checkedGraph(items: Json[], keys: GraphKeys): Graph {
  const graph = graphOf(items, keys);
  if (typeof graph !== "string") return graph;
  const hint = "No item was started. To produce the list again, use `pawl rerun --from <the step that produces it>`.";
  throw new WorkflowError(graph, { code: "MAP_INVALID", hint });
}

function concurrencyOf(job: Job, { unit, concurrency, queue }: MapStep, count: number): number {
  const { tree } = job.scope;
  if (queue !== undefined) return concurrency;
  const most = tree.slots.size;
  if (Math.min(concurrency, count) > most)
    job.notice(`${most} items run at a time, not ${concurrency}: see workflow.maxConcurrency`);
  if (unit.kind !== "prompt" || Array.isArray(unit.engine)) return Math.min(concurrency, most);
  const caps = candidatesFor(job.scope, unit.engine).list.map(
    ({ choice, engine }) => tree.slots.ofEngine(choice.name, engine).limit,
  );
  return Math.min(concurrency, most, Math.max(...caps));
}

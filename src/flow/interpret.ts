import { fingerprint, type Json } from "../base/json.ts";
import type { Workflow, WorkflowContext } from "../kernel/index.ts";
import { Ledger } from "./budget.ts";
import { checkOutput, combine, within } from "./errors.ts";
import { FLOW, type FlowInput, type Raise } from "./input.ts";
import { jobFor, runInOrder } from "./order.ts";
import { Past } from "./past.ts";
import { read } from "./references.ts";
import { Pace } from "./rest.ts";
import { Routing } from "./route.ts";
import type { Place, Scope, Services } from "./scope.ts";
import { Slots } from "./slots.ts";
import { runStep, skipStep } from "./step.ts";

/** The one durable function that runs every Markdown workflow. */
export function interpreter(services: Services): Workflow<FlowInput, Json> {
  return {
    name: FLOW,
    async body(context) {
      const { input, run } = context;
      const plan = await services.plan(input.plan);
      const raises = run.resumes.filter(Boolean) as Raise[];
      const tree = { services, slots: new Slots(plan, services.limits), raises, noticed: new Set<string>() };
      const past = input.past && (await Past.ofRoot(input.past.run, services));
      return interpret(context, { tree, plan, pace: new Pace(), past });
    },
  };
}

async function interpret({ input, step, run }: WorkflowContext<FlowInput>, place: Place): Promise<Json> {
  const { plan, tree, parentLedger: parent } = place;
  const { path, params, inherited } = input;
  let stop = (): void => {};
  const scope: Scope = {
    ...place,
    input,
    steps: step,
    run,
    ledger: new Ledger({ budget: plan.budget, path, raises: tree.raises, used: await run.usage(), parent }),
    givenHash: fingerprint([params, inherited?.feedback]),
    outputs: new Map(),
    stopping: new Promise((resolve) => (stop = resolve)),
    interpret,
  };
  const routing = new Routing(plan);
  const errors = await runInOrder(scope, routing, stop);
  let output: Json = null;
  try {
    if (errors.length === 0) output = outputOf(scope);
  } catch (error) {
    errors.push(error);
  }
  errors.push(...(await runHandlers(scope, routing, errors)));
  if (errors.length > 0) throw combine(errors, "step");
  return output;
}

function outputOf(scope: Scope): Json {
  const { plan, outputs } = scope;
  if (!plan.outputs) return outputs.get(plan.steps.findLast(({ id }) => outputs.has(id))?.id ?? "") ?? null;
  const entries = Object.entries(plan.outputs).map(([name, { from, schema }]) => {
    try {
      return [name, checkOutput("The value", schema, read(from, scope))];
    } catch (error) {
      throw within(`Output ${name}`, error);
    }
  });
  return Object.fromEntries(entries);
}

/** Runs the `if` steps, in order. Each sees the failures so far, those of the handlers before it too. */
async function runHandlers(scope: Scope, routing: Routing, before: unknown[]): Promise<unknown[]> {
  const errors: unknown[] = [];
  for (const step of scope.plan.steps.filter((each) => each.if)) {
    const error = errorForHandler([...before, ...errors]);
    const job = jobFor(scope, step, undefined, error);
    const end = error || step.if === "always" ? await runStep(job, routing) : skipStep(job);
    if (end.error) errors.push(end.error);
  }
  return errors;
}

function errorForHandler(errors: unknown[]): Json {
  if (errors.length === 0) return null;
  const { code, message, details } = combine(errors, "step");
  return { code, message, tail: details?.tail ?? null };
}

import { fingerprint, type Json, type JsonObject } from "../base/json.ts";
import type { RunApi, Workflow, WorkflowContext } from "../kernel/index.ts";
import type { Budget, MapStep } from "../plan/plan.ts";
import { secretsIn } from "../plan/secrets.ts";
import { Ledger } from "./budget.ts";
import { Debts } from "./debts.ts";
import { checkOutput, combine, isAbandoned, within } from "./errors.ts";
import { FLOW, type FlowInput, planAt, type QueuedItem, type Raise, type Terms } from "./input.ts";
import { handlingNote } from "./job.ts";
import { jobFor, runInOrder } from "./order.ts";
import { Past } from "./past.ts";
import { readShared } from "./queued.ts";
import { read } from "./references.ts";
import { Pace } from "./rest.ts";
import { Routing } from "./route.ts";
import type { Place, Scope, Services, Tree } from "./scope.ts";
import { Slots } from "./slots.ts";
import { runStep, skipStep } from "./step.ts";
import { runUnit } from "./unit.ts";

/** The one durable function that runs every Markdown workflow. */
export function interpreter(services: Services): Workflow<FlowInput, Json> {
  return {
    name: FLOW,
    async body(context) {
      const { input, run } = context;
      const root = await services.plan(input.plan, run);
      const { folder: here, limits } = await services.settle(input.folder);
      const resumes = run.resumes.filter(Boolean);
      const terms = input.item && ((resumes.at(-1) ?? input.item.terms) as Terms);
      const tree: Tree = {
        services,
        slots: new Slots(root, limits),
        raises: terms?.raises ?? (resumes as Raise[]),
        secrets: secretsIn(root),
        folders: { stored: input.folder, here },
        noticed: new Set(),
      };
      const seen = input.past && input.item ? (await readShared(run, input.item.shared)).seen : input.past?.seen;
      const past = input.past && (await Past.of(input.past.run, seen ?? {}, services, run));
      const place = {
        tree,
        plan: planAt(root, input.path),
        pace: new Pace(),
        past,
        debts: past && (await Debts.after(past)),
        parentLedger: terms && (await ledgerOf(terms, run)),
      };
      return input.item ? interpretItem(context, place, input.item) : interpret(context, place);
    },
  };
}

/** The budgets above a queued item. They do not learn what other items spend meanwhile. */
async function ledgerOf({ accounts }: Terms, run: RunApi): Promise<Ledger | undefined> {
  let parent: Ledger | undefined;
  for (const account of accounts) parent = new Ledger({ ...account, raises: [], parent });
  // Terms that came with a resume count what the item had used by then.
  if (run.resumes.length === 0) parent?.add(await run.usage());
  return parent;
}

// The queued items of a map share one object of params, which may hold the whole list.
const hashes = new WeakMap<JsonObject, string>();

function hashOf(params: JsonObject): string {
  const hash = hashes.get(params) ?? fingerprint(params);
  hashes.set(params, hash);
  return hash;
}

type Context = Pick<WorkflowContext<FlowInput>, "input" | "step" | "run">;

async function scopeOf(
  { input, step, run }: Context,
  place: Place,
  budget: Budget,
  stopping: Promise<void>,
): Promise<Scope> {
  const { tree, parentLedger: parent, parentStopping = stopping } = place;
  // What was raised at an item's path is the budget of its map's run.
  const raises = input.item ? [] : tree.raises;
  return {
    ...place,
    input,
    steps: step,
    run,
    ledger: new Ledger({ budget, path: input.path, raises, used: await run.usage(), parent }),
    givenHash: fingerprint([hashOf(input.params), input.inherited?.feedback, input.inherited?.envSources]),
    outputs: new Map(),
    stopping: Promise.race([stopping, parentStopping]),
    interpret,
  };
}

/** Does one item of a map with a `queue`, for the run that keeps the map's gate, retries and budget. */
async function interpretItem(context: Context, place: Place, queued: QueuedItem): Promise<Json> {
  const { shared, name, feedback, value, index, label } = queued;
  const item = { value, index, label };
  const { outputs, ...given } = await readShared(context.run, shared);
  const input = { ...context.input, ...given };
  const scope = {
    ...(await scopeOf({ ...context, input }, place, {}, new Promise(() => {}))),
    outputs: new Map(outputs),
  };
  const step = scope.plan.steps.find(({ id }) => id === name.step) as MapStep;
  return runUnit(jobFor(scope, step, undefined, given.error), step.unit, { name, item, feedback, mayCopy: true });
}

async function interpret(context: Context, place: Place): Promise<Json> {
  const { plan } = place;
  let stop = (): void => {};
  const scope = await scopeOf(context, place, plan.budget, new Promise((resolve) => (stop = resolve)));
  const routing = new Routing(plan);
  const errors = await runInOrder(scope, routing, stop);
  let output: Json = null;
  try {
    if (errors.length === 0) output = outputOf(scope);
  } catch (error) {
    errors.push(error);
  }
  // A run that has only given up its waits has not come to an end.
  if (errors.length === 0 || !errors.every(isAbandoned)) errors.push(...(await runHandlers(scope, routing, errors)));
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
    if (before.length > 0) job.tellOnce(handlingNote(scope), { type: "handling" });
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

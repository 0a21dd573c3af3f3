import { resolve } from "node:path";
import { fingerprint, type Json, type JsonObject } from "../base/json.ts";
import type { RunApi, Workflow, WorkflowContext } from "../kernel/index.ts";
import { queuesWorktrees } from "../plan/isolated.ts";
import { ancestorsOf } from "../plan/order.ts";
import type { Budget, MapStep, Plan } from "../plan/plan.ts";
import { type Secrets, secretsIn } from "../plan/secrets.ts";
import { hasCleanup } from "../plan/teardown.ts";
import { noFiles } from "../workspace/no-files.ts";
import type { RunWorkspace } from "../workspace/types.ts";
import { checkOutput, combine, isAbandoned, machineFault, within } from "./errors.ts";
import { readShared } from "./execute/queued.ts";
import { inSentWorktree } from "./execute/queued-worktree.ts";
import { runUnit } from "./execute/unit.ts";
import { FLOW, type FlowInput, type PastInput, planAt, type QueuedItem, type Raise, type Terms } from "./input.ts";
import { Ledger, usageSince } from "./limits/budget.ts";
import { Pace } from "./limits/rest.ts";
import { Slots } from "./limits/slots.ts";
import { copyOutsideChanges } from "./record/artifacts.ts";
import { Past } from "./record/past.ts";
import type { Rerun } from "./record/reuse.ts";
import { claim, releaseWhenIdle, withFiles } from "./record/turn.ts";
import { read } from "./references.ts";
import { runCleanups } from "./schedule/cleanup.ts";
import { runHandlers } from "./schedule/handlers.ts";
import { jobFor, runInOrder, startOf } from "./schedule/order.ts";
import { Routing } from "./schedule/route.ts";
import { runTeardown } from "./schedule/teardown.ts";
import type { Place, Scope, Services, Tree } from "./scope.ts";

/** The one durable function that runs every Markdown workflow. */
export function interpreter(services: Services): Workflow<FlowInput, Json> {
  return {
    name: FLOW,
    async body(context) {
      const { input, run } = context;
      const root = await services.plan(input.plan, run);
      const plan = planAt(root, input.path);
      const { folder: here, limits } = await services.settle(input.folder);
      const resumes = run.resumes.filter(Boolean);
      const terms = input.item && ((resumes.at(-1) ?? input.item.terms) as Terms);
      const raises = terms?.raises ?? [{ path: [], engine: input.engine }, ...(resumes as Raise[])];
      // A teardown works with the files and the secrets of the run that was canceled.
      const top = input.teardown?.of ?? run.id;
      const secrets = secretsOf(root, raises, terms?.root ?? top);
      // A queued item is given the very folder that its map works in.
      const folder = resolve(here, (!input.item && plan.workingDirectory) || ".");
      // Under a workflow in code, several plans may work in one folder at once by design.
      const own = run.parent === null ? input.workspace : undefined;
      const files = { id: top, workflow: plan.name, params: input.params, folder, secrets, input: own };
      const queues = input.item ? input.item.worktree !== undefined : queuesWorktrees(plan);
      const opened = await services.workspace({ ...files, queuesWorktrees: queues }, run).catch(machineFault);
      const workspace = input.teardown ? await unlessTaken(opened, run) : opened;
      const rerun = input.past && (await rerunOf(input.past, plan, services, run));
      const tree: Tree = {
        services,
        slots: new Slots(root, limits),
        raises,
        secrets,
        openedAt: terms?.openedAt ?? run.openedAt,
        hasRedacted: terms?.hasRedacted === true,
        folders: { stored: input.folder, here },
        workspace,
        artifacts: services.rehearsal ? undefined : services.artifacts?.of(terms?.root ?? top),
        earlierTrees: rerun?.line.map(({ root }) => root.tree) ?? [],
        mocking: input.mocks && (await services.mocks?.(root, input.mocks)),
        hasCleanup: hasCleanup(root),
        isQueued: run.queue !== null,
        open: { work: 0, handedOut: 0 },
        noticed: new Set(),
      };
      const place: Place = {
        tree,
        plan,
        pace: new Pace(),
        location: { workspace, folder: workspace.folder },
        unitPath: input.teardown ? `${run.id}/` : "",
        hint: raises.at(-1)?.hint,
        stepsAbove: [],
        rerun,
        parentLedger: terms && (await ledgerOf(terms, run)),
      };
      // A result that is copied was redacted in the run that made it.
      for (const { id } of place.rerun?.line ?? [])
        tree.hasRedacted ||= (await services.records.usage(id)).redacted !== undefined;
      return input.item ? interpretItem(context, place, input.item) : interpret(context, place, { isRoot: true });
    },
  };
}

/** A teardown does not wait for its turn in a folder. Without the turn, it records no files. */
async function unlessTaken(workspace: RunWorkspace, run: RunApi): Promise<RunWorkspace> {
  const claiming = run.lifecycle.busyWith((signal) => workspace.claim({ signal, emit() {} }));
  if ((await claiming.catch(() => "")) === undefined) return workspace;
  await workspace.release({ isWorking: false }).catch(() => {});
  return noFiles(workspace.folder);
}

async function rerunOf(past: PastInput, plan: Plan, { records, ...services }: Services, run: RunApi): Promise<Rerun> {
  const { from, isOnlyAbove, generation = 1 } = past;
  const source = { records, plan: (hash: string) => services.plan(hash, run) };
  const above = ancestorsOf(plan.steps).get(from ?? "");
  const others = isOnlyAbove && above ? plan.steps.filter(({ id }) => !above.has(id)) : [];
  const forced = new Map(others.map(({ id }) => [id, `files have changed, and ${from} does not wait for it`]));
  if (from !== undefined) forced.set(from, "named by --from");
  const [released] = past.generation === undefined ? await Past.line(run.id, source) : [];
  return { line: await Past.line(past.run, source), generation, since: 0, forced, released };
}

/** An engine that the run was moved to may have a key that the plan does not know of. */
function secretsOf(plan: Plan, raises: Raise[], root: string): Secrets {
  const { keys, ...rest } = secretsIn(plan);
  const added = raises.flatMap(
    ({ engine: moved }) => (moved?.engine.kind === "llm" && moved.engine.apiKeyVariable) || [],
  );
  return { ...rest, keys: [...keys, ...added], root };
}

/** The budgets above a queued item, less what was reserved for other work when it was handed out. */
async function ledgerOf({ accounts, counted }: Terms, run: RunApi): Promise<Ledger | undefined> {
  let parent: Ledger | undefined;
  for (const account of accounts) parent = new Ledger({ ...account, raises: [], parent });
  if (parent && (counted || run.resumes.length === 0)) parent.add(usageSince(counted ?? {}, await run.usage()));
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
  const { feedback, envSources, item, outputs = {} } = input.inherited ?? {};
  const used = await run.usage();
  tree.hasRedacted ||= used.redacted !== undefined;
  return {
    ...place,
    input,
    steps: step,
    run,
    ledger: new Ledger({ budget, path: input.path, raises, used, parent }),
    givenHash: fingerprint([hashOf(input.params), feedback, envSources, ...(item ? [item.value] : [])]),
    outputs: new Map(Object.entries(outputs)),
    cleanups: new Map(),
    exchanges: new Map(place.exchangesAbove),
    stopping: Promise.race([stopping, parentStopping]),
    interpret,
  };
}

/** Does one item of a map with a `queue`, for the run that keeps the map's gate, retries and budget. */
async function interpretItem(context: Context, place: Place, queued: QueuedItem): Promise<Json> {
  const { shared, name, feedback, inputs, value, index, label } = queued;
  const item = { value, index, label };
  const { outputs, ...given } = await readShared(context.run, shared);
  const input = { ...context.input, ...given };
  const scope = {
    ...(await scopeOf({ ...context, input }, place, {}, new Promise(() => {}))),
    outputs: new Map(outputs),
  };
  const step = scope.plan.steps.find(({ id }) => id === name.step) as MapStep;
  const job = jobFor(scope, step, new Routing(scope.plan), startOf(scope), given.error);
  job.hint = place.hint;
  const lane = { id: name, location: scope.location, item, feedback, inputs };
  if (!queued.worktree) return runUnit(job, step.unit, lane);
  return inSentWorktree(job, step.unit, lane, queued.worktree, (inside) => runUnit(job, step.unit, inside));
}

async function interpret(context: Context, place: Place, { isRoot = false } = {}): Promise<Json> {
  const { plan } = place;
  let stop = (): void => {};
  const scope = await scopeOf(context, place, plan.budget, new Promise((resolve) => (stop = resolve)));
  const keepsFiles = isRoot && scope.tree.workspace.timeline !== undefined;
  if (keepsFiles) {
    releaseWhenIdle(scope);
    await claimFolder(scope);
  }
  if (isRoot && scope.rerun) await withFiles(scope, () => copyOutsideChanges(scope));
  const { teardown } = scope.input;
  const { output, errors } = teardown
    ? { output: null, errors: await runTeardown(scope, teardown) }
    : await runSteps(scope, stop);
  errors.push(...(await runCleanups(scope)));
  if (keepsFiles) await stopFolder(scope, errors.length === 0 && !teardown).catch((error) => errors.push(error));
  if (errors.length > 0) throw combine(errors, "step");
  return output;
}

async function runSteps(scope: Scope, stop: () => void): Promise<{ output: Json; errors: unknown[] }> {
  const routing = new Routing(scope.plan);
  const errors = await runInOrder(scope, routing, stop);
  let output: Json = null;
  try {
    if (errors.length === 0) output = outputOf(scope);
  } catch (error) {
    errors.push(error);
  }
  // A run that has only given up its waits has not come to an end.
  if (errors.length === 0 || !errors.every(isAbandoned)) errors.push(...(await runHandlers(scope, routing, errors)));
  return { output, errors };
}

/** No step may have begun, so the first one tells of a wait. */
function claimFolder(scope: Scope): Promise<void> {
  const { run, tree, input } = scope;
  const notice = (text: string): void => {
    if (!tree.noticed.has(text)) run.note("notice", { type: "notice", step: input.steps[0] ?? "", text });
    tree.noticed.add(text);
  };
  return claim({ scope, notice }, tree.workspace);
}

async function stopFolder(scope: Scope, completes: boolean): Promise<void> {
  await claimFolder(scope);
  await withFiles(scope, () => scope.tree.workspace.stop({ completes }));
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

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
import { checkOutput, combineErrors, isAbandoned, machineFault, withPrefix } from "./errors.ts";
import { readShared } from "./execute/queued.ts";
import { inSentWorktree } from "./execute/queued-worktree.ts";
import { runUnit } from "./execute/unit.ts";
import {
  type BudgetTerms,
  FLOW,
  type FlowInput,
  type PastInput,
  planAt,
  type QueuedItem,
  type Raise,
} from "./input.ts";
import { Ledger, usageSince } from "./limits/budget.ts";
import { IdleTracker } from "./limits/permits.ts";
import { Slots } from "./limits/slots.ts";
import { copyOutsideChanges } from "./record/artifacts.ts";
import { PastRun } from "./record/past.ts";
import type { Rerun } from "./record/reuse.ts";
import { claim, releaseWhenIdle, withFiles } from "./record/turn.ts";
import { read } from "./references.ts";
import { runCleanups } from "./schedule/cleanup.ts";
import { runHandlers } from "./schedule/handlers.ts";
import { jobFor, runInOrder, startOf } from "./schedule/order.ts";
import { Routing } from "./schedule/route.ts";
import { runTeardown } from "./schedule/teardown.ts";
import type { Scope, Services, Tree, TreePosition } from "./scope.ts";

/** The one durable function that runs every Markdown workflow. */
export function interpreter(services: Services): Workflow<FlowInput, Json> {
  return {
    name: FLOW,
    async body(context) {
      const { input, run } = context;
      const root = await services.plan(input.plan, run);
      const plan = planAt(root, input.path);
      const { folder: here, limits } = await services.resolveFolder(input.folder);
      const resumes = run.resumes.filter(Boolean);
      const terms = input.item && ((resumes.at(-1) ?? input.item.terms) as BudgetTerms);
      const raises = terms?.raises ?? [{ path: [], engine: input.engine }, ...(resumes as Raise[])];
      // A teardown uses the files and the secrets of the canceled run.
      const top = input.teardown?.of ?? run.id;
      const secrets = secretsOf(root, raises, terms?.root ?? top);
      // A queued item's folder already includes the plan's working directory.
      const folder = resolve(here, (!input.item && plan.workingDirectory) || ".");
      // A plan under a TypeScript workflow takes no turn in the folder, since several may work there at once by design.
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
        artifacts: services.dryRun ? undefined : services.artifacts?.of(terms?.root ?? top),
        earlierTrees: rerun?.lineage.map(({ root }) => root.tree) ?? [],
        mocking: input.mocks && (await services.mocks?.(root, input.mocks)),
        hasCleanup: hasCleanup(root),
        isQueued: run.queue !== null,
        open: { work: 0, delegated: 0 },
        noticed: new Set(),
      };
      const position: TreePosition = {
        tree,
        plan,
        idleTracker: new IdleTracker(),
        location: { workspace, folder: workspace.folder },
        unitPath: input.teardown ? `${run.id}/` : "",
        hint: raises.at(-1)?.hint,
        stepsAbove: [],
        rerun,
        parentLedger: terms && (await ledgerOf(terms, run)),
      };
      // A reused result may have been redacted in the run that produced it.
      for (const { id } of position.rerun?.lineage ?? [])
        tree.hasRedacted ||= (await services.records.usage(id)).redacted !== undefined;
      return input.item ? interpretItem(context, position, input.item) : interpret(context, position, { isRoot: true });
    },
  };
}

/** A teardown does not wait for its turn in a folder. If another run has the turn, the teardown records no files. */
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
  const [legacyRun] = past.generation === undefined ? await PastRun.lineage(run.id, source) : [];
  return { lineage: await PastRun.lineage(past.run, source), generation, since: 0, forced, legacyRun };
}

/** Collects the plan's secrets, plus the API keys of the engines that the run was moved to. */
function secretsOf(plan: Plan, raises: Raise[], root: string): Secrets {
  const { keys, ...others } = secretsIn(plan);
  const added = raises.flatMap(
    ({ engine: moved }) => (moved?.engine.kind === "llm" && moved.engine.apiKeyVariable) || [],
  );
  return { ...others, keys: [...keys, ...added], root };
}

/** Rebuilds the budgets above a queued item, minus what was reserved for other work when it was queued. */
async function ledgerOf({ accounts, counted }: BudgetTerms, run: RunApi): Promise<Ledger | undefined> {
  let parent: Ledger | undefined;
  for (const account of accounts) parent = new Ledger({ ...account, raises: [], parent });
  if (parent && (counted || run.resumes.length === 0)) parent.add(usageSince(counted ?? {}, await run.usage()));
  return parent;
}

// Hashes are cached because the queued items of a map share one params object, which may hold the whole list.
const hashes = new WeakMap<JsonObject, string>();

function hashOf(params: JsonObject): string {
  const hash = hashes.get(params) ?? fingerprint(params);
  hashes.set(params, hash);
  return hash;
}

type Context = Pick<WorkflowContext<FlowInput>, "input" | "step" | "run">;

async function scopeOf(
  { input, step, run }: Context,
  position: TreePosition,
  budget: Budget,
  stopping: Promise<void>,
): Promise<Scope> {
  const { tree, parentLedger: parent, parentStopping = stopping } = position;
  // A raise at a queued item's path is meant for the run that owns the map.
  const raises = input.item ? [] : tree.raises;
  const { feedback, envSources, item, outputs = {} } = input.inherited ?? {};
  const used = await run.usage();
  tree.hasRedacted ||= used.redacted !== undefined;
  return {
    ...position,
    input,
    steps: step,
    run,
    ledger: new Ledger({ budget, path: input.path, raises, used, parent }),
    givenHash: fingerprint([hashOf(input.params), feedback, envSources, ...(item ? [item.value] : [])]),
    outputs: new Map(Object.entries(outputs)),
    cleanups: new Map(),
    exchanges: new Map(position.exchangesAbove),
    stopping: Promise.race([stopping, parentStopping]),
    interpret,
  };
}

/** Runs one item of a map with a `queue`. The parent run handles the map's gate, retries and budget. */
async function interpretItem(context: Context, position: TreePosition, queued: QueuedItem): Promise<Json> {
  const { shared, name, feedback, inputs, value, index, label } = queued;
  const item = { value, index, label };
  const { outputs, ...given } = await readShared(context.run, shared);
  const input = { ...context.input, ...given };
  const scope = {
    ...(await scopeOf({ ...context, input }, position, {}, new Promise(() => {}))),
    outputs: new Map(outputs),
  };
  const step = scope.plan.steps.find(({ id }) => id === name.step) as MapStep;
  const job = jobFor(scope, step, new Routing(scope.plan), startOf(scope), given.error);
  job.hint = position.hint;
  const lane = { id: name, location: scope.location, item, feedback, inputs };
  if (!queued.worktree) return runUnit(job, step.unit, lane);
  return inSentWorktree(job, step.unit, lane, queued.worktree, (inside) => runUnit(job, step.unit, inside));
}

async function interpret(context: Context, position: TreePosition, { isRoot = false } = {}): Promise<Json> {
  const { plan } = position;
  let stop = (): void => {};
  const scope = await scopeOf(context, position, plan.budget, new Promise((resolve) => (stop = resolve)));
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
  if (errors.length > 0) throw combineErrors(errors, "step");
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
  // A run that has only abandoned its waits has not ended, so its `if` steps do not run.
  if (errors.length === 0 || !errors.every(isAbandoned)) errors.push(...(await runHandlers(scope, routing, errors)));
  return { output, errors };
}

/** Waits for the run's turn in the folder. No step may have started yet, so a notice is attached to the first step. */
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
      throw withPrefix(`Output ${name}`, error);
    }
  });
  return Object.fromEntries(entries);
}

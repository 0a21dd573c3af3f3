import { PawlError } from "../base/errors.ts";
import { fingerprint, type JsonObject } from "../base/json.ts";
import { FLOW } from "../flow/input.ts";
import type { Kernel, MarkId, Run, StartOptions } from "../kernel/index.ts";
import { type LoadedPlan, loadPlan } from "../library/workflows/index.ts";
import { firstIsolated, queuesWorktrees } from "../plan/isolated.ts";
import { paramsFromText, resolveParams } from "../plan/params.ts";
import { projectRoot } from "../project/home.ts";
import { recordSecrets, refuseSecretParams } from "./credentials.ts";
import { storeEnvironment } from "./files/environment.ts";
import { type WorkspaceOptions, workspaceInput } from "./files/input.ts";
import type { Labels, Session, StoredInput } from "./session.ts";

export interface LoadOptions {
  /** Replaces the default engine. */
  engine?: string;
  /** The plan is only for display or a dry run, so its engines need not be on this machine. */
  forShowing?: boolean;
}

export interface Loaded extends LoadedPlan {
  engine: string | undefined;
}

/** Params as a user gives them. Flags override the file. */
export interface GivenParams {
  file?: JsonObject;
  flags: { name: string; value: string | true }[];
}

export async function load(session: Session, target: string, options: LoadOptions, cwd = session.cwd): Promise<Loaded> {
  const loaded = await loadPlan(target, { ...options, cwd, env: session.env });
  session.plans.set(loaded.hash, loaded.plan);
  return { ...loaded, engine: options.engine };
}

export function inputFor(
  loaded: Loaded,
  given: GivenParams,
  folder: string,
  options: WorkspaceOptions = {},
): StoredInput {
  const { plan, hash, sources, engine } = loaded;
  const own = { ...given.file, ...paramsFromText(plan, given.flags) };
  const params = resolveParams(plan, own);
  return {
    plan: hash,
    path: [],
    steps: plan.steps.map(({ id }) => id),
    params,
    folder,
    workspace: workspaceInput(loaded, params, options),
    source: { files: sources, engine, given: Object.keys(own) },
  };
}

/** `past` and `isolated` are labels so that `gc` need not load any run's input or plan. */
export function labelsFor({ plan }: Loaded, { folder, past, workspace, mocks }: StoredInput): Labels & JsonObject {
  const branch = workspace?.branch && { branch: workspace.branch.name ?? (true as const) };
  return {
    name: plan.name,
    folder,
    ...branch,
    ...(past && { past: past.run }),
    ...(mocks && { mocked: true }),
    // Each move to another machine makes its checkout again.
    ...(branch && queuesWorktrees(plan) && { sticky: true }),
    ...(firstIsolated(plan) && { isolated: true }),
  };
}

/** Checks that the params hold no secret, and returns the options to store with the run's input. */
export function optionsFor({ env }: Session, loaded: Loaded, input: StoredInput): StartOptions {
  refuseSecretParams(loaded.plan, input.params, env);
  return { scope: projectRoot(input.folder), labels: labelsFor(loaded, input), blobs: [loaded.text] };
}

/**
 * An idempotency key names one run of one workflow in one project. It is stored as a mark, because the kernel's own
 * keys would give a new run the id of a removed one, whose files other machines may still have.
 */
async function lookUpKey(
  { cwd, kernel }: Session,
  { plan }: Loaded,
  key: string,
): Promise<{ mark: MarkId; from?: string; id?: string }> {
  if (key === "")
    throw new PawlError("USAGE", "The idempotency key is empty", { hint: "Give it a value, or leave the option out." });
  const mark = { owner: "idempotency keys", name: fingerprint([projectRoot(cwd), plan.name, key]) };
  const from = await kernel.marks.get(mark);
  const [run] = from === undefined ? [] : await kernel.find(from, 1);
  return { mark, from, id: run && (await latestInPlaceOf(kernel, run)) };
}

/** Follows the reruns that have taken a run's place. */
async function latestInPlaceOf(kernel: Kernel, run: Run): Promise<string> {
  const successor = await kernel.successor(run);
  const [next] = successor === undefined ? [] : await kernel.find(successor, 1);
  return next ? latestInPlaceOf(kernel, next) : run.id;
}

/** Returns the run that an earlier start created with this key. */
export async function startedWith(session: Session, loaded: Loaded, key: string): Promise<string | undefined> {
  return (await lookUpKey(session, loaded, key)).id;
}

/** Stores a pending run and its plan, in one transaction. */
export async function store(
  session: Session,
  loaded: Loaded,
  input: StoredInput,
  { idempotencyKey: key, ...given }: Pick<StartOptions, "queue" | "supersedes" | "idempotencyKey">,
): Promise<string> {
  const options = { ...optionsFor(session, loaded, input), ...given };
  if (given.queue !== undefined && session.isShared && input.workspace?.branch)
    options.blobs = [loaded.text, ...(await (await import("./files/travel.ts")).pinStart(session, loaded.plan, input))];
  const { kernel } = session;
  const known = key === undefined ? undefined : await lookUpKey(session, loaded, key);
  if (known?.id) return known.id;
  const id = await (known
    ? kernel.startOnce({ ...known.mark, from: known.from }, { name: FLOW }, input, options)
    : kernel.start({ name: FLOW }, input, options));
  // Another process has just started the run with the same key.
  if (id === undefined) return (await startedWith(session, loaded, key as string)) as string;
  // A queued run uses its worker's environment.
  if (given.queue === undefined) storeEnvironment(session, id, loaded.plan);
  session.started.add(id);
  if (given.queue === undefined) recordSecrets(session, id, loaded.plan);
  return id;
}

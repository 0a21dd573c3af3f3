import type { JsonObject } from "../base/json.ts";
import { FLOW } from "../flow/input.ts";
import type { StartOptions } from "../kernel/index.ts";
import { firstIsolated } from "../plan/isolated.ts";
import { paramsFromText, resolveParams } from "../plan/params.ts";
import { projectRoot } from "./home.ts";
import type { Labels, Session, StoredInput } from "./session.ts";
import { refuseSecretParams } from "./sources/credentials.ts";
import { type LoadedPlan, loadPlan } from "./sources/index.ts";

export interface LoadOptions {
  /** Replaces the default engine. */
  engine?: string;
  /** The plan is only to be shown or walked, so it needs no engine on this machine. */
  forShowing?: boolean;
}

export interface Loaded extends LoadedPlan {
  engine: string | undefined;
}

/** Params as a user gives them. Flags lie over the file. */
export interface GivenParams {
  file?: JsonObject;
  flags: { name: string; value: string | true }[];
}

export async function load(session: Session, target: string, options: LoadOptions, cwd = session.cwd): Promise<Loaded> {
  const loaded = await loadPlan(target, { ...options, cwd, env: session.env });
  session.plans.set(loaded.hash, loaded.plan);
  return { ...loaded, engine: options.engine };
}

export function inputFor({ plan, hash, sources, engine }: Loaded, given: GivenParams, folder: string): StoredInput {
  const params = { ...given.file, ...paramsFromText(plan, given.flags) };
  return {
    plan: hash,
    path: [],
    steps: plan.steps.map(({ id }) => id),
    params: resolveParams(plan, params),
    folder,
    source: { files: sources, engine, given: Object.keys(params) },
  };
}

/** `gc` reads `past` and `isolated` here, and so need load no run's input or plan. */
export function labelsFor({ plan }: Loaded, { folder, past }: StoredInput): Labels & JsonObject {
  return { name: plan.name, folder, ...(past && { past: past.run }), ...(firstIsolated(plan) && { isolated: true }) };
}

/** What is stored beside a run's input, once that is known to hold no secret. */
export function optionsFor({ env }: Session, loaded: Loaded, input: StoredInput): StartOptions {
  refuseSecretParams(loaded.plan, input.params, env);
  return { scope: projectRoot(input.folder), labels: labelsFor(loaded, input), blobs: [loaded.text] };
}

/** Stores a pending run and its plan, in one transaction. */
export async function store(session: Session, loaded: Loaded, input: StoredInput, queue?: string): Promise<string> {
  const options = { ...optionsFor(session, loaded, input), queue };
  const id = await session.kernel.start({ name: FLOW }, input, options);
  session.started.add(id);
  return id;
}

// Work that may overlap in one folder shares a span. If a file changed in it, a rerun reuses all of it or none.
import { fingerprint } from "../../base/json.ts";
import { referencesOf } from "../../plan/order.ts";
import type { Step } from "../../plan/plan.ts";
import { parseReference } from "../../plan/reference.ts";
import { envSourcesIn } from "../../plan/secrets.ts";
import type { Job, Lane } from "../job.ts";
import { formatName } from "../names.ts";
import type { Location, Scope, SharedSpan } from "../scope.ts";
import { spanFactsOf } from "./record.ts";
import { stepSignature } from "./signature.ts";
import { claim, withFiles } from "./turn.ts";

/**
 * A signal may bring a different payload, which would change course halfway through a span. A step with `cleanup`
 * always runs.
 */
function isNeverReused(step: Step): boolean {
  return (
    step.kind === "signal" ||
    "cleanup" in step ||
    ("unit" in step && step.unit.kind === "child" && step.unit.plan.steps.some(isNeverReused))
  );
}

/** Hashes everything that these steps depend on, apart from the files. */
function keyOf(
  { plan, outputs, givenHash, input, tree }: Scope,
  steps: Step[],
  feedback?: string,
  remark?: string,
): string {
  const { env, inputs, envSources = [] } = input.inherited ?? {};
  const own = new Set(steps.map(({ id }) => id));
  const read = steps
    .flatMap((step) => Object.values(referencesOf(step)).flat().map(parseReference))
    .flatMap(({ root, name }) => (root === "steps" && !own.has(name) ? [outputs.get(name) ?? null] : []));
  const signatures = steps.map((step) => stepSignature(step, plan));
  const envDigest = tree.services.digestEnv([...envSources, ...envSourcesIn(steps)]);
  return fingerprint([signatures, read, givenHash, env, inputs, envDigest, feedback, ...(remark ? [remark] : [])]);
}

export interface SharedSpanOptions {
  /** The job of the first step to start. */
  job: Job;
  lane: Lane;
  name: string;
  steps: Step[];
  /** The earlier runs that may have completed the whole span. */
  runs: string[];
}

/** Opens a shared span. Returns undefined if the workspace keeps no checkpoints, or a wider span is already open. */
export async function openShared({ job, lane, name, steps, runs }: SharedSpanOptions): Promise<SharedSpan | undefined> {
  const { scope } = job;
  const { workspace, shared } = lane.location;
  const { timeline } = workspace;
  if (!timeline || shared) return undefined;
  const span = scope.unitPath + name;
  const paths = steps.map(({ id }) => [...scope.input.path, id].join("/"));
  const facts = { ...spanFactsOf(job, span), steps: paths, key: keyOf(scope, steps, lane.feedback, job.remark) };
  const refs = steps.some(isNeverReused) ? [] : runs.map((run) => ({ run, span }));
  await claim(job, workspace);
  return { span: await withFiles(scope, () => timeline.begin(facts, refs)), isSound: true };
}

export async function closeShared(scope: Scope, { workspace }: Location, { span, isSound }: SharedSpan): Promise<void> {
  await withFiles(scope, async () => workspace.timeline?.end(span.name, { isSound }));
}

/** Runs one pass of a map whose items share a folder. `step` is the map without any gate that runs after the pass. */
export async function inSharedSpan<Result>(
  job: Job,
  lane: Lane,
  step: Step,
  pass: (lane: Lane) => Promise<Result>,
): Promise<Result> {
  const { location } = lane;
  const { timeline } = location.workspace;
  if (!timeline) return pass(lane);
  const runs = job.reuse?.runsFor(lane.id) ?? [];
  const own = await openShared({ job, lane, name: formatName(lane.id), steps: [step], runs });
  const shared = (own ?? location.shared) as SharedSpan;
  const result = await pass({ ...lane, location: { ...location, shared } });
  if (job.tolerated.length > 0) shared.isSound = false;
  await (own ? closeShared(job.scope, location, own) : withFiles(job.scope, () => timeline.probe(shared.span.name)));
  return result;
}

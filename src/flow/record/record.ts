// Every piece of work is recorded here: as a kernel step for its result, and as a span of its workspace for its files.
import { fingerprint, type Json, type JsonObject } from "../../base/json.ts";
import type { StepOptions } from "../../kernel/index.ts";
import type { Outcome, UnitControl } from "../../process/unit.ts";
import type { SpanInfo, SpanRef, Timeline } from "../../workspace/timeline.ts";
import type { Job, Lane } from "../job.ts";
import { formatName, type StepMeta, type UnitId } from "../names.ts";
import { artifactsOf, beginWork, copyArtifacts } from "./artifacts.ts";
import type { ReusableResult, ReuseQuery } from "./reuse.ts";
import { claim, withFiles } from "./turn.ts";

export interface Recording extends Pick<StepMeta, "match" | "isMocked"> {
  id: UnitId;
  /** Everything that the result depends on, apart from the files. */
  key?: unknown;
  /** The work cannot change a file, so it has no span. */
  isFileless?: boolean;
  /** The step is only bookkeeping, so repeating it does not make a rerun repeat later work. */
  isInternal?: boolean;
  /** Whether to run the work even though its span was reused, because its result refers to the current files. */
  isRedone?(reused: ReusableResult): boolean;
  isNeverCopied?: boolean;
  onCopy?(result: Json): void;
}

export function stepOptions({ item }: Pick<Lane, "item">, id: UnitId, more: Omit<StepMeta, "unit"> = {}): StepOptions {
  const meta: StepMeta = { unit: id.try === 1 ? { ...id, try: undefined } : id, ...more };
  return { name: formatName(id), label: item?.label, meta: meta as unknown as JsonObject };
}

/** When a replay may have different inputs, the kernel gets no key to compare, and a rerun compares `match` instead. */
function optionsFor(
  { scope, envDigest: env }: Job,
  lane: Lane,
  { id, key, match, isMocked }: Recording,
  more: Pick<StepMeta, "span" | "generation"> = {},
): StepOptions {
  if (!scope.tree.hasCleanup || key === undefined)
    return { ...stepOptions(lane, id, { match, env, isMocked, ...more }), key };
  return stepOptions(lane, id, { match: match ?? fingerprint(key), env, isMocked, ...more });
}

export function spanNameOf({ scope }: Job, { location }: Lane, id: UnitId): string {
  return location.shared?.span.name ?? scope.unitPath + formatName({ ...id, driver: undefined });
}

export function spanFactsOf(job: Job, name: string): SpanInfo {
  return { name, steps: [job.path], handles: job.isHandler ? (job.context().error ? "failure" : "end") : undefined };
}

export function reuseQueryOf(job: Job, { location }: Lane, { id, key, match }: Recording): ReuseQuery {
  return { id, key, match, env: job.envDigest, wholeFrom: location.shared?.span.reusedFrom };
}

/** Picks the candidate that can be reused within a shared span. */
export function pickCandidate<Each extends ReusableResult>(
  { scope }: Job,
  { location }: Lane,
  id: UnitId,
  candidates: Each[],
): Each | undefined {
  const { shared, workspace } = location;
  if (!shared || shared.span.reusedFrom !== undefined) return candidates[0];
  return candidates.find((reused) => {
    const { run, span } = reused;
    if (span === undefined) return true;
    // Changes to artifacts by overlapping work cannot be told apart, just like changes to files.
    return artifactsOf(scope, reused, id).length === 0 && workspace.timeline?.fitsInto(shared.span, { run, span });
  });
}

/** Starts the work's own span, and returns the earlier result that started from the same files, if there is one. */
async function beginSpan(
  job: Job,
  lane: Lane,
  timeline: Timeline,
  id: UnitId,
  candidates: ReusableResult[],
): Promise<ReusableResult | undefined> {
  const facts = { ...spanFactsOf(job, spanNameOf(job, lane, id)), isLanding: id.role === "land" || undefined };
  const refs = candidates.flatMap(({ run, span }): SpanRef[] => (span === undefined ? [] : [{ run, span }]));
  await claim(job, lane.location.workspace);
  const { reusedFrom } = await withFiles(job.scope, () => timeline.begin(facts, refs));
  return candidates.find(({ run }) => run === reusedFrom);
}

/** Reuses an earlier result and its files if a rerun may do so. Otherwise calls `execute` to run the kernel step. */
export function record<Result>(
  job: Job,
  lane: Lane,
  recording: Recording,
  execute: (options: StepOptions) => Promise<Result>,
): Promise<Result> {
  const { isFileless } = recording;
  const timeline = isFileless ? undefined : lane.location.workspace.timeline;
  if (timeline || job.reuse) return recordWithFiles(job, lane, recording, timeline, execute);
  return execute(optionsFor(job, lane, recording));
}

async function recordWithFiles<Result>(
  job: Job,
  lane: Lane,
  recording: Recording,
  given: Timeline | undefined,
  execute: (options: StepOptions) => Promise<Result>,
): Promise<Result> {
  const { id, isInternal } = recording;
  const { scope, reuse } = job;
  const { shared, workspace } = lane.location;
  const candidates = (!recording.isNeverCopied && reuse?.candidates(reuseQueryOf(job, lane, recording))) || [];
  // Work from a run without checkpoints is already in the files, which the user has accepted as they are.
  const timeline = candidates[0] && candidates[0].span === undefined ? undefined : given;
  const reused =
    timeline && !shared
      ? await beginSpan(job, lane, timeline, id, candidates)
      : pickCandidate(job, lane, id, candidates);
  if (timeline && shared && !reused && !scope.tree.workspace.isClaimed) await claim(job, workspace);
  const span = timeline && spanNameOf(job, lane, id);
  const key = legacyKey(job, id) ?? recording.key;
  const options = optionsFor(job, lane, { ...recording, key }, { span, generation: reused?.generation });
  // Repeating a landing or a cleanup affects later steps only through the files, which those steps compare themselves.
  if (!isInternal && id.role !== "land" && id.role !== "cleanup") reuse?.count(id, reused?.generation);
  if (reused && !recording.isRedone?.(reused)) {
    const copied = await scope.steps.run(options, () => copyArtifacts(scope, reused, id).then(reused.read));
    recording.onCopy?.(copied);
    return copied as Result;
  }
  if (recording.isFileless) return execute(options);
  scope.tree.open.work++;
  const result = await execute(options).finally(() => scope.tree.open.work--);
  // The items of a map do not depend on each other, so one scan after all of them is enough.
  const isPlainItem = lane.item !== undefined && !("gate" in job.step && job.step.gate);
  if (!timeline || span === undefined || (shared && (isPlainItem || isInternal))) return result;
  await withFiles(scope, () => (shared ? timeline.probe(span) : timeline.end(span, { isSound: true })));
  return result;
}

/** Pawl 0.1.0 copied an accepted result under the gate's key, and a replay must use the same key. */
function legacyKey({ scope }: Job, id: UnitId): string | undefined {
  const { legacyRun } = scope.rerun ?? {};
  const name = legacyRun && formatName(id);
  const note = name ? legacyRun?.notes.get(`accepted ${name}`) : undefined;
  const hash = note?.type === "accepted" ? note.hash : undefined;
  return name && hash && legacyRun?.results.get(name)?.hash === fingerprint(hash) ? hash : undefined;
}

/** Prepares the lane's folder and the artifacts folder for this work to write in. */
export async function enter(job: Job, lane: Lane, id: UnitId, control: UnitControl): Promise<Outcome<unknown>> {
  const { workspace } = lane.location;
  const entered = await workspace.enter({ runId: job.scope.run.id, name: formatName(id) }, control);
  if (!entered.ok) return entered;
  workspace.timeline?.touch(spanNameOf(job, lane, id));
  await beginWork(job.scope, id);
  return entered;
}

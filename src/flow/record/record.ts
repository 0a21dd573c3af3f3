// Every piece of work is recorded here: as a kernel step for its result, and as a span of its workspace for its files.
import { fingerprint, type Json, type JsonObject } from "../../base/json.ts";
import type { StepOptions } from "../../kernel/index.ts";
import type { Outcome, UnitControl } from "../../process/unit.ts";
import type { SpanInfo, SpanRef, Timeline } from "../../workspace/timeline.ts";
import type { Job, Lane } from "../job.ts";
import { formatName, type StepMeta, type UnitId } from "../names.ts";
import { artifactsOf, beginWork, copyArtifacts } from "./artifacts.ts";
import type { Kept, Wanted } from "./reuse.ts";
import { claim, withFiles } from "./turn.ts";

export interface Recording extends Pick<StepMeta, "match" | "isMocked"> {
  id: UnitId;
  /** All that its result depends on, beside the files. */
  key?: unknown;
  /** It cannot change a file, and so has no span. */
  isFileless?: boolean;
  /** It is no work, so doing it again gives a rerun no cause to run what follows. */
  isChore?: boolean;
  /** Says whether to do it although its span has been reused, because its result names the files as they are today. */
  isRedone?(kept: Kept): boolean;
  isNeverCopied?: boolean;
  onCopy?(result: Json): void;
}

export function stepOptions({ item }: Pick<Lane, "item">, id: UnitId, more: Omit<StepMeta, "unit"> = {}): StepOptions {
  const meta: StepMeta = { unit: id.try === 1 ? { ...id, try: undefined } : id, ...more };
  return { name: formatName(id), label: item?.label, meta: meta as unknown as JsonObject };
}

/** Where a replay may have other inputs, the kernel is given no key to compare, and a rerun goes by `match` instead. */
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

export function wantedOf(job: Job, { location }: Lane, { id, key, match }: Recording): Wanted {
  return { id, key, match, env: job.envDigest, wholeFrom: location.shared?.span.reusedFrom };
}

/** Of the candidates in a shared span, the one to take. */
export function fittingIn<Each extends Kept>(
  { scope }: Job,
  { location }: Lane,
  id: UnitId,
  candidates: Each[],
): Each | undefined {
  const { shared, workspace } = location;
  if (!shared || shared.span.reusedFrom !== undefined) return candidates[0];
  return candidates.find((kept) => {
    const { run, span } = kept;
    if (span === undefined) return true;
    // The changes to artifacts of work that overlapped cannot be told apart, any more than its changes to files.
    return artifactsOf(scope, kept, id).length === 0 && workspace.timeline?.fitsInto(shared.span, { run, span });
  });
}

/** Starts the work's own span, and gives the earlier result that began on the same files, if one did. */
async function beginSpan(
  job: Job,
  lane: Lane,
  timeline: Timeline,
  id: UnitId,
  candidates: Kept[],
): Promise<Kept | undefined> {
  const facts = { ...spanFactsOf(job, spanNameOf(job, lane, id)), isLanding: id.role === "land" || undefined };
  const refs = candidates.flatMap(({ run, span }): SpanRef[] => (span === undefined ? [] : [{ run, span }]));
  await claim(job, lane.location.workspace);
  const { reusedFrom } = await withFiles(job.scope, () => timeline.begin(facts, refs));
  return candidates.find(({ run }) => run === reusedFrom);
}

/** Gives the result of an earlier run where a rerun may take one, with its files. Otherwise `execute` makes the kernel step. */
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
  const { id, isChore } = recording;
  const { scope, reuse } = job;
  const { shared, workspace } = lane.location;
  const candidates = (!recording.isNeverCopied && reuse?.candidates(wantedOf(job, lane, recording))) || [];
  // Work from a run without checkpoints is in the files already, and the user has vouched for those.
  const timeline = candidates[0] && candidates[0].span === undefined ? undefined : given;
  const kept =
    timeline && !shared ? await beginSpan(job, lane, timeline, id, candidates) : fittingIn(job, lane, id, candidates);
  if (timeline && shared && !kept && !scope.tree.workspace.isClaimed) await claim(job, workspace);
  const span = timeline && spanNameOf(job, lane, id);
  const key = releasedKey(job, id) ?? recording.key;
  const options = optionsFor(job, lane, { ...recording, key }, { span, generation: kept?.generation });
  // To land the same work again matters to later steps only if it leaves other files, which they find out themselves.
  if (!isChore && id.role !== "land" && id.role !== "cleanup") reuse?.count(id, kept?.generation);
  if (kept && !recording.isRedone?.(kept)) {
    const copied = await scope.steps.run(options, () => copyArtifacts(scope, kept, id).then(kept.read));
    recording.onCopy?.(copied);
    return copied as Result;
  }
  if (recording.isFileless) return execute(options);
  scope.tree.open.work++;
  const result = await execute(options).finally(() => scope.tree.open.work--);
  // The items of a map do not depend on each other, so one look after them all is enough.
  const isPlainItem = lane.item !== undefined && !("gate" in job.step && job.step.gate);
  if (!timeline || span === undefined || (shared && (isPlainItem || isChore))) return result;
  await withFiles(scope, () => (shared ? timeline.probe(span) : timeline.end(span, { isSound: true })));
  return result;
}

/** Pawl 0.1.0 copied an accepted result under a key of the gate's, and a replay must give the same. */
function releasedKey({ scope }: Job, id: UnitId): string | undefined {
  const { released } = scope.rerun ?? {};
  const name = released && formatName(id);
  const note = name ? released?.notes.get(`accepted ${name}`) : undefined;
  const hash = note?.type === "accepted" ? note.hash : undefined;
  return name && hash && released?.results.get(name)?.hash === fingerprint(hash) ? hash : undefined;
}

/** Makes the lane's folder ready for this work, which may write in it and in the artifacts folder from now on. */
export async function enter(job: Job, lane: Lane, id: UnitId, control: UnitControl): Promise<Outcome<unknown>> {
  const { workspace } = lane.location;
  const entered = await workspace.enter({ runId: job.scope.run.id, name: formatName(id) }, control);
  if (!entered.ok) return entered;
  workspace.timeline?.touch(spanNameOf(job, lane, id));
  await beginWork(job.scope, id);
  return entered;
}

import type { Json } from "../../base/json.ts";
import type { Step } from "../../plan/plan.ts";
import { Job, joinRemarks } from "../job.ts";
import { StepReuse, type Upstream } from "../record/reuse.ts";
import type { Scope } from "../scope.ts";
import type { Routing } from "./route.ts";
import { Stages } from "./stages.ts";
import { runStep, type StepEnd, skipStep } from "./step.ts";

/** The combined outcome of the steps that a step depends on. */
interface UpstreamOutcome extends Upstream {
  passed: boolean;
  /** The comments that people gave when they approved those steps, which no unit has received yet. */
  remark?: string;
  /** None of those steps had work left to do in this execution. */
  isReplayed: boolean;
}

export function jobFor(scope: Scope, step: Step, routing: Routing, upstream: Upstream, error?: Json): Job {
  const { rerun, plan } = scope;
  return new Job(scope, step, rerun && new StepReuse(rerun, plan, step, routing.skipped, upstream), error);
}

export function startOf({ rerun }: Scope): Upstream {
  return { since: rerun?.since ?? 0 };
}

/**
 * Starts each step as soon as its dependencies have passed. A failure blocks only its dependents, so other branches
 * finish and are kept. Returns the errors in file order.
 */
export async function runInOrder(scope: Scope, routing: Routing, onFailure: () => void): Promise<unknown[]> {
  const steps = scope.plan.steps.filter((step) => !step.if);
  const stages = new Stages(scope, steps, routing);
  const errors = new Map<Step, unknown>();

  const hintMark = `hint ${scope.tree.raises.length}`;
  const isHintGiven = scope.run.hasNote(hintMark);

  /** A resume's hint goes to the first steps that run after it. A later execution finds those steps by their marks. */
  function takesHint(job: Job, isAtFront: boolean): boolean {
    const own = `${hintMark} ${job.step.id}`;
    if (scope.hint === undefined || isHintGiven) return scope.run.hasNote(own);
    if (!isAtFront || job.isReplaying) return false;
    for (const name of [hintMark, own]) job.mark(name);
    return true;
  }

  async function run(step: Step, upstream: UpstreamOutcome): Promise<UpstreamOutcome> {
    if (!upstream.passed) return upstream;
    const job = jobFor(scope, step, routing, upstream);
    const wasReplaying = job.isReplaying;
    job.remark = joinRemarks([job.remark, upstream.remark]);
    job.hint = takesHint(job, upstream.isReplayed) ? scope.hint : undefined;
    const end = (): Promise<StepEnd> | StepEnd => (routing.skips(step) ? skipStep(job) : runStep(job, routing));
    const { passed, error } = await stages.within(job, upstream, end);
    if (error) {
      errors.set(step, error);
      onFailure();
    }
    const { latest: since = 0, hasRunAgain } = job.reuse ?? {};
    const hasWorked = "unit" in step && !routing.skipped.has(step.id);
    return {
      passed,
      since,
      ranAgain: upstream.ranAgain ?? (hasRunAgain ? step.id : undefined),
      // Items are approved in any order, and a replay must give the same text.
      remark: hasWorked ? joinRemarks([...job.remarks].sort()) : upstream.remark,
      isReplayed: upstream.isReplayed && (wasReplaying || !hasWorked),
    };
  }

  async function join(ends: Promise<UpstreamOutcome>[]): Promise<UpstreamOutcome> {
    const all = await Promise.all(ends);
    return {
      passed: all.every(({ passed }) => passed),
      since: Math.max(startOf(scope).since, ...all.map(({ since }) => since)),
      remark: joinRemarks(all.map(({ remark }) => remark)),
      isReplayed: all.every(({ isReplayed }) => isReplayed),
      ranAgain: all.find(({ ranAgain }) => ranAgain)?.ranAgain,
    };
  }

  const ends = new Map<string, Promise<UpstreamOutcome>>();
  let above = join([]);
  for (const step of steps) {
    const upstream = step.after ? join(step.after.map((id) => ends.get(id) as Promise<UpstreamOutcome>)) : above;
    const end = upstream.then((state) => run(step, state));
    ends.set(step.id, end);
    above = step.after ? join([above, end]) : end;
  }
  await above;
  return steps.filter((step) => errors.has(step)).map((step) => errors.get(step));
}

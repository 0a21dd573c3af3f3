// Stand-ins for commands, agents and judges. As under the keeper, one goes on when its engine dies, and the next engine on
// that machine adopts it by its run, name and attempt.
import { fingerprint } from "../../src/base/json.ts";
import { parseName } from "../../src/flow/names.ts";
import type { Outcome, Spend, UnitControl, UnitRequest, Units } from "../../src/units/types.ts";
import type { Traits } from "./plans.ts";
import type { Stage } from "./workload.ts";
import type { Machine } from "./world.ts";

/** An engine reports the half of this when it is half done. */
export const SPEND = { tokens: 100, costUsd: 0.125 };

interface Job {
  endsAt: number;
  /** Of its machine. A power cut ends the job. */
  boot: number;
}

export function standIns(
  { world, audit }: Stage,
  traits: Record<string, Traits>,
  onStart: (request: UnitRequest, spends: boolean) => void,
): Units {
  const spools = new Map<Machine, Map<string, Job>>();

  function keep<Value>(request: UnitRequest, control: UnitControl, outcome: Outcome<Value>, spend?: Spend) {
    const { runId, name, attempt, stepId } = request;
    const { signal, emit } = control;
    const { current } = world;
    const { machine } = current;
    signal.throwIfAborted();
    if (!current.isAlive) return new Promise<never>(() => {});
    const isOwner = audit.begins(runId, name, attempt);
    const jobs = spools.get(machine) ?? new Map<string, Job>();
    const key = `${runId} ${name} ${attempt}`;
    const left = jobs.get(key);
    const job = left?.boot === machine.boot ? left : { endsAt: world.now + traits[stepId].ms, boot: machine.boot };
    spools.set(machine, jobs.set(key, job));
    if (job === left) world.count("units adopted");
    else if (isOwner) onStart(request, spend !== undefined);
    return new Promise<Outcome<Value>>((resolve, reject) => {
      const ms = job.endsAt - world.now;
      const half = { type: "usage", tokens: SPEND.tokens / 2, costUsd: SPEND.costUsd / 2 } as const;
      const timers = [spend && setTimeout(emit, ms / 2, half), setTimeout(end, Math.max(2, ms + 1))];
      function end(): void {
        signal.removeEventListener("abort", abort);
        resolve({ ...outcome, ...spend });
      }
      function abort(): void {
        timers.forEach(clearTimeout);
        if (current.isAlive && job.endsAt > world.now) jobs.delete(key);
        setTimeout(reject, world.random.span(50), signal.reason);
      }
      signal.addEventListener("abort", abort);
    });
  }

  /** A result stands for all that the unit was given, so a wrong value anywhere changes the run's output. */
  function work({ stepId, name, attempt, item, context }: UnitRequest): Outcome<string> {
    const { failures, reason, isDoomed } = traits[stepId];
    if (isDoomed && item?.index !== 0) return { ok: false, reason: "non_zero_exit", message: "Doomed" };
    if (!isDoomed && attempt <= failures) return { ok: false, reason, message: "As planned", retryAfterMs: 60 };
    return { ok: true, value: fingerprint([name, item, context.params, context.inputs, context.feedback]) };
  }

  function verdict({ stepId, name }: UnitRequest) {
    const { round = 0, try: number = 1, role } = parseName(name) ?? {};
    const passed = (role === "until" ? round : number) > traits[stepId].rejections;
    return { ok: true, value: { passed, feedback: `Not try ${number}` } } as const;
  }

  return {
    command: async (request, control) => keep(request, control, work(request)),
    prompt: async (request, control) => keep(request, control, work(request), SPEND),
    check: async (request, control) => keep(request, control, verdict(request)),
    judge: async (request, control) => keep(request, control, verdict(request), SPEND),
  };
}

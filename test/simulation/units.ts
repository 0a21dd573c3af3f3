// Stand-ins for commands, agents and judges. As under the supervisor, one goes on when its engine dies, and the next engine on
// that machine adopts it by its run, name and attempt.
import { fingerprint, type Json } from "../../src/base/json.ts";
import { parseName } from "../../src/flow/names.ts";
import type { EngineRequest, Outcome, UnitControl, UnitRequest, Units } from "../../src/process/unit.ts";
import type { Traits } from "./plans.ts";
import type { Stage } from "./workload.ts";
import type { Machine } from "./world.ts";

/** What the server charges for a call that it does not refuse. An agent reports the half of it when it is half done. */
export const SPEND = { tokens: 100, costUsd: 0.125 };
const HALF = { tokens: SPEND.tokens / 2, costUsd: SPEND.costUsd / 2 };

interface Job {
  endsAt: number;
  machine: Machine;
  /** Of its machine. A power cut ends the job. */
  boot: number;
  outcome: Outcome<any>;
  engine: string | undefined;
  isAborted?: true;
}

/** By run, name and attempt: every start on any machine. */
export type Jobs = Map<string, Job[]>;

export function keyOf({ runId, name, attempt }: Pick<UnitRequest, "runId" | "name" | "attempt">): string {
  return `${runId} ${name} ${attempt}`;
}

export function standIns(
  { world, audit }: Stage,
  traits: Record<string, Traits>,
  jobs: Jobs,
  onStart: (request: UnitRequest, spends: boolean) => void,
): Units {
  /** Those whose spools this machine has. */
  function startsHere(key: string): Job[] {
    const { machine } = world.current;
    return (jobs.get(key) ?? []).filter((job) => job.machine === machine && job.boot === machine.boot);
  }

  function keep<Value>(request: UnitRequest & Partial<EngineRequest>, control: UnitControl, given: Outcome<Value>) {
    const { runId, name, attempt, stepId, engine, choice } = request;
    const { signal, emit } = control;
    const { current } = world;
    const { machine } = current;
    signal.throwIfAborted();
    if (!current.isAlive) return new Promise<never>(() => {});
    const isOwner = audit.begins(runId, name, attempt);
    const key = keyOf(request);
    const left = startsHere(key).find(({ isAborted }) => !isAborted);
    const cutShort = startsHere(key).filter(({ isAborted, outcome }) => isAborted && outcome.tokens).length;
    const isRefused = !given.ok && given.reason !== "non_zero_exit";
    const outcome = { ...given, ...(engine && !isRefused && SPEND) };
    const job = left ?? {
      endsAt: world.now + traits[stepId].ms,
      machine,
      boot: machine.boot,
      outcome,
      engine: choice?.name,
    };
    if (left) world.count("units adopted");
    else jobs.set(key, [...(jobs.get(key) ?? []), job]);
    if (!left && isOwner) onStart(request, engine !== undefined);
    return new Promise<Outcome<Value>>((resolve, reject) => {
      const ms = job.endsAt - world.now;
      const half =
        engine?.kind === "agent" && job.outcome.tokens && setTimeout(emit, ms / 2, { type: "usage", ...HALF });
      const timers = [half, setTimeout(end, Math.max(2, ms + 1))];
      function end(): void {
        signal.removeEventListener("abort", abort);
        resolve({
          ...job.outcome,
          ...(cutShort && { cutShort }),
          ...(job.engine !== choice?.name && { engine: job.engine }),
        });
      }
      function abort(): void {
        timers.forEach(clearTimeout);
        if (current.isAlive && job.endsAt > world.now) job.isAborted = true;
        const spent = job.isAborted ? { ...HALF, cutShort: cutShort + 1 } : { ...SPEND, cutShort };
        if (current.isAlive && engine?.kind === "agent" && job.outcome.tokens) emit({ type: "usage", ...spent });
        setTimeout(reject, world.random.span(50), signal.reason);
      }
      signal.addEventListener("abort", abort);
    });
  }

  /** An engine that refuses the work says nothing of it. Its outage or limit passes, so work may come back to it. */
  function refusal({ stepId, choice, planned, attempt }: EngineRequest): Outcome<never> | undefined {
    const isOver = attempt > 4 && traits[stepId].refusal !== "auth";
    const reason = choice.name === "shaky" && !isOver ? traits[stepId].refusal : undefined;
    if (planned && planned.choice.name !== choice.name) world.count("fallbacks");
    return reason && { ok: false, reason, message: "Not now" };
  }

  /** A result stands for all that the unit was given, so a wrong value anywhere changes the run's output. */
  function work({ stepId, name, attempt, item, context }: UnitRequest, earlier?: Json): Outcome<Json> {
    const { failures, reason, isDoomed, saysDone, rejections, hasCleanup } = traits[stepId];
    if (isDoomed && item?.index !== 0) return { ok: false, reason: "non_zero_exit", message: "Doomed" };
    if (!isDoomed && attempt <= failures) {
      if (reason === "unavailable") world.count("outages");
      return { ok: false, reason, message: "As planned", retryAfterMs: 60 };
    }
    // How often a step with cleanup starts depends on how often the run stopped.
    const value = fingerprint([
      hasCleanup ? stepId : name,
      item,
      context.params,
      context.inputs,
      context.feedback,
      earlier,
    ]);
    return { ok: true, value: saysDone ? { value, done: Number(parseName(name)?.round) >= rejections } : value };
  }

  function verdict({ stepId, name }: UnitRequest) {
    const { round = 0, try: number = 1, role } = parseName(name) ?? {};
    const passed = (role === "until" ? round : number) > traits[stepId].rejections;
    return { ok: true, value: { passed, feedback: `Not try ${number}` } } as const;
  }

  return {
    command: async (request, control) => keep(request, control, work(request)),
    prompt: async (request, control) =>
      keep(request, control, refusal(request) ?? work(request, request.earlier?.result)),
    check: async (request, control) => keep(request, control, verdict(request)),
    judge: async (request, control) => keep(request, control, refusal(request) ?? verdict(request)),
    isAdoptable: (key) => startsHere(keyOf(key)).some(({ isAborted }) => !isAborted),
  };
}

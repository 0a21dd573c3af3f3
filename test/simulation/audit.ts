// The rules that hold for every workflow. It folds the commits on its own, and shares no code with the kernel.
import type { ChunkRow, EventRow, RunRow, Written } from "./database.ts";
import type { Process, World } from "./world.ts";

interface Step {
  /** The epoch in which each attempt's end was recorded, and under 0 that of its success. */
  ended: Map<number, number>;
  wait?: EventRow;
  child?: string;
}

export interface Run extends RunRow {
  /** The steps that lead to it from the root. */
  lineage: string;
  feed: EventRow[];
  steps: Map<string, Step>;
  /** Those that no wait has taken. */
  signals: EventRow[];
  /** The latest epoch that each process has claimed. */
  claims: Map<string, number>;
}

const OWNERS_EVENTS = /^(step\.|note|patch|run\.completed|run\.failed)/;
export const ATTEMPT_ENDS = /^step\.(completed|failed|retrying)/;

export class Audit {
  readonly runs = new Map<string, Run>();
  readonly watchers: ((run: Run, event: EventRow) => void)[] = [];
  /** Called after each commit. */
  readonly checks: (() => void)[] = [];
  /** The chunks of each step, by `<run>/<step>`. */
  readonly streams = new Map<string, ChunkRow[]>();
  /** By process: called once, when another has claimed a run after it. */
  readonly onTakeover = new Map<string, () => void>();
  /** No process has been frozen or cut off and no clock has jumped, so no live owner can have lost a lease. */
  isPunctual = true;
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  commit(writer: Process, { runs, events, chunks }: Written): void {
    const world = this.#world;
    world.count("commits");
    for (const event of events) {
      world.log(`${writer.name} writes ${event.run.slice(0, 4)} ${event.seq} ${describe(event)}`);
      if (OWNERS_EVENTS.test(event.type)) this.#checkOwner(writer, event);
    }
    for (const chunk of chunks) this.#addChunk(writer, chunk);
    for (const row of runs) this.#change(writer, row);
    for (const event of events) {
      const run = this.runs.get(event.run) as Run;
      this.#apply(run, event);
      for (const watch of this.watchers) watch(run, event);
    }
    for (const { id, status } of runs) if (status === "waiting") this.#checkParked(this.runs.get(id) as Run);
    for (const check of this.checks) check();
  }

  /** The current process begins an attempt. False means that it has lost the run, and cannot know that yet. */
  begins(id: string, name: string, attempt: number): boolean {
    const world = this.#world;
    const { current } = world;
    if (!current.isAlive) return false;
    const run = this.runs.get(id) as Run;
    const claimed = run.claims.get(current.name) ?? 0;
    const ended = run.steps.get(name)?.ended;
    world.count("attempts");
    world.log(`${current.name} begins ${id.slice(0, 4)} ${name}, attempt ${attempt}`);
    if ([ended?.get(0), ended?.get(attempt)].some((epoch) => Number(epoch) <= claimed))
      world.fail("a recorded step never runs again", `${current.name} began attempt ${attempt} of ${name} in ${id}`);
    if (claimed < run.epoch) world.count("attempts begun by an owner that had been replaced");
    return claimed === run.epoch && run.status === "running";
  }

  /** A run and those above it. */
  chain(id: string | null): Run[] {
    const run = this.runs.get(id ?? "");
    return run ? [run, ...this.chain(run.parent)] : [];
  }

  #checkOwner(writer: Process, event: EventRow): void {
    const run = this.runs.get(event.run);
    if (run?.owner === writer.name && run.status === "running") return;
    const state = `${run?.status} and held by ${run?.owner ?? "nobody"}`;
    this.#world.fail("one owner writes at a time", `${writer.name} wrote ${describe(event)} to ${event.run}, ${state}`);
  }

  #addChunk(writer: Process, chunk: ChunkRow): void {
    const { run, step, number } = chunk;
    this.#checkOwner(writer, { run, seq: 0, at: 0, type: "chunk", name: step, data: {} });
    const stream = this.streams.get(`${run}/${step}`) ?? [];
    this.streams.set(`${run}/${step}`, stream);
    this.#world.count("chunks");
    if (stream.push(chunk) !== number + 1 || this.runs.get(run)?.steps.get(step)?.ended.has(0))
      this.#world.fail("a stream has no gaps, and ends with its step", `${step} in ${run} got chunk ${number}`);
  }

  #change(writer: Process, row: RunRow): void {
    const world = this.#world;
    const known = this.runs.get(row.id);
    const run = known ?? { ...row, epoch: 0, lineage: "", feed: [], steps: new Map(), signals: [], claims: new Map() };
    if (!known) world.count("runs");
    if (row.epoch > run.epoch && row.owner !== null) {
      for (const [name, notify] of this.onTakeover) {
        if (name !== writer.name && run.claims.get(name) === run.epoch && this.onTakeover.delete(name)) notify();
      }
      run.claims.set(writer.name, row.epoch);
      world.count("claims");
    }
    if (row.status === "waiting" && run.status !== "waiting") world.count("parks");
    if (known?.status === "completed" && row.status !== "completed")
      world.fail("a completed run is final", `${row.id} became ${row.status}`);
    if (row.status !== run.status || row.owner !== run.owner || row.epoch !== run.epoch)
      world.log(`${writer.name} leaves ${row.id.slice(0, 4)} ${row.status} with ${row.owner ?? "nobody"}`);
    this.runs.set(row.id, Object.assign(run, row));
  }

  #apply(run: Run, event: EventRow): void {
    const world = this.#world;
    const { type, name, data } = event;
    if (run.feed.push(event) !== event.seq) world.fail("a feed has no gaps", `${run.id} got event ${event.seq}`);
    if (type === "signal") run.signals.push(event);
    if (!type.startsWith("step.")) return;
    const step: Step = run.steps.get(name) ?? { ended: new Map() };
    run.steps.set(name, step);
    if (step.ended.has(0) || step.ended.has(data.attempt))
      world.fail("a step is recorded once", `${run.id} got ${describe(event)} after its end`);
    if (type === "step.waiting") step.wait = event;
    if (data.child) {
      step.child ??= data.child;
      if (step.child !== data.child) world.fail("a step has one child", `${name} in ${run.id}`);
      (this.runs.get(data.child) as Run).lineage = `${run.lineage}/${name}`;
    }
    if (!ATTEMPT_ENDS.test(type)) return;
    if (data.attempt) step.ended.set(data.attempt, run.epoch);
    if (type === "step.completed") step.ended.set(0, run.epoch);
    if (data.took) {
      const index = run.signals.findIndex(({ seq }) => seq === data.took);
      if (index === -1) world.fail("a signal is taken once", `${name} in ${run.id} took event ${data.took}`);
      run.signals.splice(index, 1);
    } else if (step.wait && !data.attempt && this.isPunctual) this.#checkTimeout(run, step.wait, event);
    step.wait = undefined;
  }

  #checkTimeout(run: Run, wait: EventRow, end: EventRow): void {
    const { signal, until } = wait.data;
    // A process knows PostgreSQL's time only to within a round trip, and a signal is dated before it has committed.
    const margin = 50;
    if (end.at < until - margin) this.#world.fail("no timer ends early", `${end.name} in ${run.id}`);
    if (run.signals.some(({ name, at }) => name === signal && at < until - margin))
      this.#world.fail("no wake-up is lost", `${end.name} in ${run.id} timed out, though its signal had come`);
  }

  /** Other lost wake-ups show as a run that never ends. */
  #checkParked(run: Run): void {
    for (const { wait } of run.steps.values()) {
      const { signal, until = Number.POSITIVE_INFINITY } = wait?.data ?? {};
      if (run.dueAt === null && run.signals.some(({ name, at }) => name === signal && at <= until))
        this.#world.fail("no wake-up is lost", `${run.id} is parked for good, though the signal ${signal} has come`);
    }
  }
}

function describe({ type, name, data }: EventRow): string {
  const { attempt, child, took, error, reopen } = data;
  return [type, name, attempt, child?.slice(0, 4), took, error?.code, reopen].filter(Boolean).join(" ");
}

// Virtual time. One real thread plays every process, one task at a time, in an order that only the seed decides.
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";
import TinyQueue from "tinyqueue";
import type { Random } from "./random.ts";

const EPOCH = Date.UTC(2030, 0, 1);
const realImmediate = setImmediate;

export class Machine {
  /** How far its clock is from the true time. */
  skew = 0;
  /** Raised by each power cut. */
  boot = 0;
}

export class Process {
  readonly name: string;
  readonly machine: Machine;
  isAlive = true;
  /** While it is frozen: the tasks that have come due. */
  backlog: Task[] | undefined;
  /** When its latest immediate runs. Those of one process keep their order. */
  lastTurn = 0;
  onDeath?: () => void;

  constructor(name: string, machine: Machine) {
    this.name = name;
    this.machine = machine;
  }
}

class Task {
  at = 0;
  order = 0;
  readonly process: Process;
  run: (() => void) | undefined;

  constructor(process: Process, run: () => void) {
    this.process = process;
    this.run = run;
  }

  unref(): this {
    return this;
  }
}

export interface Violation {
  rule: string;
  message: string;
}

export type Counts = Record<string, number>;

let world: World;

export class World {
  readonly random: Random;
  /** Runs what is no process of Pawl's: the database, the supervisors and the faults. Its clock is the database's. */
  readonly nature = new Process("nature", new Machine());
  readonly trace: string[] = [];
  readonly counts: Counts = {};
  /** The true time, in milliseconds from the start. */
  now = 0;
  current = this.nature;
  violation: Violation | undefined;
  isOver = false;
  #made = 0;
  readonly #tasks = new TinyQueue<Task>([], (a, b) => a.at - b.at || a.order - b.order);

  constructor(random: Random) {
    this.random = random;
    world = this;
  }

  clockOf({ machine }: Process): number {
    return Math.floor(EPOCH + this.now + machine.skew);
  }

  after(ms: number, process: Process, run: () => void): Task {
    return this.#place(new Task(process, run), this.now + ms);
  }

  every(ms: number, process: Process, run: () => void): Task {
    const task = this.after(ms, process, () => {
      this.#place(task, this.now + ms);
      run();
    });
    return task;
  }

  /** A turn of the event loop takes little time, but now and then the process loses its core. */
  soon(process: Process, run: () => void): Task {
    const ms = this.random.next() * (this.random.chance(0.02) ? 8 : 0.2);
    process.lastTurn = Math.max(process.lastTurn, this.now + ms);
    return this.#place(new Task(process, run), process.lastTurn);
  }

  kill(process: Process): void {
    if (!process.isAlive) return;
    process.isAlive = false;
    this.log(`${process.name} is gone`);
    process.onDeath?.();
  }

  thaw(process: Process): void {
    for (const task of process.backlog ?? []) this.#place(task, this.now);
    if (process.backlog) this.log(`${process.name} thaws`);
    process.backlog = undefined;
  }

  log(text: string): void {
    this.trace.push(`${Math.round(this.now * 100) / 100} ${text}`);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** It does not throw, because the code under test would catch that. */
  fail(rule: string, message: string): void {
    this.violation ??= { rule, message };
    this.isOver = true;
  }

  /** Every promise that a task can settle is settled before the next task, so it is always known which process runs. */
  async run(): Promise<void> {
    await new Promise<void>((end) => {
      const tick = (): void => process.nextTick(step);
      const step = (): void => {
        const task = this.isOver ? undefined : this.#take();
        if (!task) return void end();
        this.now = task.at;
        this.current = task.process;
        Promise.resolve().then(tick);
        task.run?.();
      };
      tick();
    });
    // Node tells of rejections that nobody handled only now.
    await new Promise(realImmediate);
  }

  #take(): Task | undefined {
    for (let task = this.#tasks.pop(); task; task = this.#tasks.pop()) {
      if (!task.run || !task.process.isAlive) continue;
      if (!task.process.backlog) return task;
      task.process.backlog.push(task);
    }
    return undefined;
  }

  #place(task: Task, at: number): Task {
    task.at = at;
    task.order = this.#made++;
    this.#tasks.push(task);
    return task;
  }
}

/** From now on all time and chance in this thread come from the latest world. */
export function takeOver(): void {
  const delay = (ms = 1): number => Math.max(1, ms) + world.random.next() * 0.5;
  const clear = (task?: Task): void => {
    if (task) task.run = undefined;
  };
  const digits = (): string => world.random.int(0, 0xffff).toString(16).padStart(4, "0");
  Object.assign(globalThis, {
    setTimeout: (run, ms, ...given) => world.after(delay(ms), world.current, () => run(...given)),
    setInterval: (run, ms) => world.every(delay(ms), world.current, run),
    setImmediate: (run, ...given) => world.soon(world.current, () => run(...given)),
    clearTimeout: clear,
    clearInterval: clear,
    clearImmediate: clear,
  });
  Object.assign(timers, {
    setTimeout: (ms) => new Promise((done) => setTimeout(done, ms)),
    setImmediate: () => new Promise((done) => setImmediate(done)),
  });
  Object.assign(crypto, { randomUUID: () => "xx-x-x-x-xxx".replaceAll("x", digits) });
  syncBuiltinESMExports();
  Date.now = () => world.clockOf(world.current);
  performance.now = () => world.now;
  Math.random = () => world.random.next();
  for (const event of ["unhandledRejection", "uncaughtException"])
    process.on(event, (error) => world.fail("no stray error", String(error?.stack ?? error)));
}

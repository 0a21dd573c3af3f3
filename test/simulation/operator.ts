// The user: starts the run, sends its signals early or late, answers its questions, and resumes it whenever it stops.
import type { Kernel, Workflow } from "../../src/kernel/index.ts";
import type { Run } from "./audit.ts";
import type { Cluster } from "./cluster.ts";
import { type Play, QUEUES, type Stage, type Workload } from "./workload.ts";
import type { Process } from "./world.ts";

const LOOK_MS = 40;

/** What the faults can stop any run with. */
const STOPS = ["CANCELED", "CRASH_LOOP"];

const pause = (ms: number) => new Promise((done) => setTimeout(done, ms));

export class Operator {
  readonly process: Process;
  output: unknown;
  readonly #stage: Stage;
  readonly #play: Play;
  readonly #cluster: Cluster;
  readonly #sent = new Set<string>();
  #kernel!: Kernel;
  #terminal: Process | undefined;

  constructor(stage: Stage, workload: Workload, play: Play, cluster: Cluster) {
    const { world, audit } = stage;
    this.#stage = stage;
    this.#play = play;
    this.#cluster = cluster;
    this.process = cluster.spawn("operator", cluster.machines[0], (kernel, workflow, { database }) => {
      this.#kernel = kernel;
      if (cluster.layout.operatorWorks) kernel.worker({ queues: QUEUES, onError: cluster.tolerate });
      return this.#see(workflow, workload, database);
    });
    audit.watchers.push((run, { type, name, data }) => {
      if (type === "run.created" && world.random.chance(0.3)) this.ask(() => this.#sendEarly(run));
      if (data.signal && type === "step.waiting")
        this.ask(() => this.#send(run, data.signal, workload.mayBroadcast && world.random.chance(0.4)), 300);
      if (type === "signal" && run.feed.filter((each) => each.type === type && each.name === name).length > 1)
        world.fail("a signal is stored once", `${name} in ${run.id}`);
    });
  }

  /** Gives a command in a moment. */
  ask(command: (kernel: Kernel) => Promise<unknown>, withinMs = 5): undefined {
    const { world } = this.#stage;
    world.after(world.random.span(withinMs), this.process, () => command(this.#kernel).catch(this.#cluster.tolerate));
  }

  /** After an error a user looks whether the command took effect, and gives it again if not. */
  async #insist(isDone: () => boolean, command: () => Promise<unknown>): Promise<void> {
    while (!isDone()) await command().catch((error) => pause(LOOK_MS).then(() => this.#cluster.tolerate(error)));
  }

  async #see(workflow: Workflow<any, any>, { input, blobs }: Workload, database: unknown): Promise<void> {
    const { world, audit } = this.#stage;
    const kernel = this.#kernel;
    const queue = this.#cluster.layout.root === "queued" ? "default" : undefined;
    await pause(world.random.span(50));
    await this.#insist(
      () => audit.runs.size > 0,
      () => kernel.start(workflow, input, { queue, blobs }),
    );
    const [root] = audit.runs.values();
    const beside = this.#play.accompany?.({
      process: this.process,
      kernel,
      workflow,
      database,
      insist: this.#insist.bind(this),
    });
    for (; root.status !== "completed"; await pause(LOOK_MS)) await this.#tend(root).catch(this.#cluster.tolerate);
    const read = async () => {
      this.output = kernel.decode((await kernel.stopped(root.id)).value);
    };
    await this.#insist(() => this.output !== undefined, read);
    await beside;
    const left = [...audit.runs.values()].find(({ status }) => ["pending", "running", "waiting"].includes(status));
    if (left) world.fail("no run outlives its root", `${left.id} is ${left.status}`);
    world.isOver = true;
  }

  /** A parked run is driven only when it is due, so that a lost wake-up stays lost. */
  async #tend(root: Run): Promise<void> {
    const { world } = this.#stage;
    const { layout, machines } = this.#cluster;
    if (this.#terminal?.isAlive && layout.root === "driven") return;
    if (["failed", "blocked", "canceled"].includes(root.status)) await this.#resume(root);
    else if (layout.root === "queued" || this.#terminal?.isAlive) return;
    else if (root.status === "running" && layout.root === "driven") await this.#kernel.resume(root.id);
    else if (root.status === "waiting" && (root.dueAt ?? Number.POSITIVE_INFINITY) > world.clockOf(world.nature))
      return;
    if (layout.root === "queued" || this.#terminal?.isAlive) return;
    const lingerMs = world.random.pick([0, 0, 30, Number.POSITIVE_INFINITY]);
    this.#terminal = this.#cluster.spawn("terminal", machines[0], (kernel, workflow, host) => {
      const interrupt = new AbortController();
      host.stop = () => (layout.root === "driven" ? interrupt.abort(new Error("Interrupted")) : kernel.close());
      if (layout.root === "attended") return kernel.executeUntilStopped(root.id, workflow).catch(ignoreClosed);
      return kernel.drive(root.id, workflow, { signal: interrupt.signal, linger: () => lingerMs });
    });
  }

  async #resume(root: Run): Promise<void> {
    const { world } = this.#stage;
    const { error } = root.feed.findLast(({ type }) => type.startsWith("run."))?.data ?? {};
    if (error && ![...STOPS, ...this.#play.stops].includes(error.code))
      world.fail("a run stops only for cause", `${error.code}: ${error.message}`);
    await this.#kernel.resume(root.id, this.#play.mend?.(error));
    world.count("resumes");
  }

  async #sendEarly(run: Run): Promise<void> {
    for (const signal of this.#play.signalsOf(await this.#kernel.value(run.id, 1))) await this.#send(run, signal);
  }

  async #send(run: Run, signal: string, toAll = false): Promise<void> {
    const { world } = this.#stage;
    const key = `${run.id} ${signal}`;
    if (this.#sent.has(key)) return;
    this.#sent.add(key);
    const payload = this.#play.payloadOf(signal);
    const waitOf = () => [...run.steps.values()].find(({ wait }) => wait?.data.signal === signal)?.wait;
    const isDone = () => run.status === "completed" || run.feed.some((e) => e.type === "signal" && e.name === signal);
    world.count(waitOf() ? "signals to a wait" : "signals before or after their wait");
    const reached = toAll && (await this.#kernel.broadcast(signal, payload).catch(this.#cluster.tolerate));
    // It passes over a run that has stopped, and a wait whose time is up.
    const hasStopped = run.feed.some(({ type }) => /^run\.(failed|blocked|canceled)/.test(type));
    if (reached && !isDone() && !hasStopped && waitOf() && waitOf()?.data.until === undefined)
      world.fail("no wake-up is lost", `A broadcast of ${signal} did not reach ${run.id}`);
    await this.#insist(isDone, () => this.#kernel.signal(run.id, signal, payload));
  }
}

function ignoreClosed(error: any): void {
  if (error.code !== "STORE_CLOSED") throw error;
}

// The processes of one simulation, each with a real kernel on the shared database.
import { Kernel, type Workflow } from "../../src/kernel/index.ts";
import type { Claimant } from "../../src/kernel/state/run.ts";
import { Postgres } from "./postgres.ts";
import { type Play, QUEUES, type Stage } from "./workload.ts";
import { Machine, Process } from "./world.ts";

export interface Layout {
  postgres: boolean;
  /** Without it the processes are as in containers: only a lease tells one of another's death. */
  seesDeaths: boolean;
  leaseMs: number;
  workers: number;
  concurrency: number;
  /** The operator's process has a worker too, so a start or a signal can claim its run in the same commit. */
  operatorWorks: boolean;
  /** Who executes the root: a worker, `kernel.drive` as the command does, or `kernel.attend` as a program does. */
  root: "queued" | "driven" | "attended";
}

export interface Host {
  process: Process;
  database: unknown;
  /** As on Ctrl-C or SIGTERM. */
  stop?(abort: boolean): void;
}

/** What a kernel may report when its database fails, or when another process got there first. */
const EXPECTED_ERRORS = ["STORE_FAILED", "RUN_HELD", "RUN_ENDED"];

export class Cluster {
  readonly layout: Layout;
  readonly postgres: Postgres | undefined;
  readonly machines: Machine[];
  readonly #stage: Stage;
  readonly #play: Play;
  readonly #hosts = new Map<string, Host>();

  constructor(stage: Stage, play: Play, layout: Layout) {
    const { world, database } = stage;
    this.#stage = stage;
    this.#play = play;
    this.layout = layout;
    this.postgres = layout.postgres ? new Postgres(world, database) : undefined;
    this.machines = layout.postgres ? [new Machine(), new Machine()] : [world.nature.machine];
    if (layout.postgres) for (const machine of this.machines) machine.skew = world.random.int(-60_000, 60_000);
    for (let index = 0; index < layout.workers; index++) this.#startWorker(this.machines[index % this.machines.length]);
  }

  /** The live processes that execute runs. */
  get hosts(): Host[] {
    return [...this.#hosts.values()].filter(({ process }) => process.isAlive && !process.name.startsWith("operator"));
  }

  readonly tolerate = (error: any): void => {
    if (!EXPECTED_ERRORS.includes(error?.code)) this.#stage.world.fail("no stray error", String(error?.stack ?? error));
  };

  /** The process ends when `main` does. */
  spawn(
    role: string,
    machine: Machine,
    main: (kernel: Kernel, workflow: Workflow<any, any>, host: Host) => Promise<unknown>,
    onDeath?: () => void,
  ): Process {
    const { world, database } = this.#stage;
    const process = new Process(`${role}${this.#hosts.size}`, machine);
    const host = { process, database: this.postgres?.poolFor(process) ?? database.handleFor(process) };
    this.#hosts.set(process.name, host);
    process.onDeath = () => {
      this.postgres?.hangUp(process);
      onDeath?.();
    };
    world.soon(process, () => {
      const kernel: Kernel = new Kernel({
        database: host.database,
        claimant: this.#claimantFor(process, (id) => (kernel as any).context.executions.has(id)),
      });
      const workflow = this.#play.workflow(kernel);
      kernel.register(workflow);
      kernel
        .ready()
        .then(() => main(kernel, workflow, host))
        .catch(this.tolerate)
        .then(() => world.kill(process));
    });
    return process;
  }

  /** A supervisor replaces a worker that has ended. */
  #startWorker(machine: Machine): void {
    const { world } = this.#stage;
    const serve = (kernel: Kernel, _workflow: unknown, host: Host) => {
      const worker = kernel.worker({ queues: QUEUES, concurrency: this.layout.concurrency, onError: this.tolerate });
      return new Promise((stopped) => {
        host.stop = (abort) => stopped(worker.stop({ abort }));
      });
    };
    this.spawn("worker", machine, serve, () =>
      world.after(world.random.span(500), world.nature, () => this.#startWorker(machine)),
    );
  }

  /** Answers as src/kernel/runtime/claimant.ts does, with the world in place of the operating system. */
  #claimantFor(self: Process, isExecuting: (id: string) => boolean): Claimant {
    const { leaseMs, seesDeaths } = this.layout;
    const isOwnerAlive: Claimant["isOwnerAlive"] = ({ id, queue, owner }) => {
      if (owner === self.name) return isExecuting(id) || undefined;
      const { process } = this.#hosts.get(owner) as Host;
      if (!seesDeaths || process.machine !== self.machine) return undefined;
      const isFrozen = process.isAlive && process.backlog !== undefined;
      return isFrozen && queue !== null ? undefined : process.isAlive;
    };
    return { owner: self.name, leaseMs, isOwnerAlive };
  }
}

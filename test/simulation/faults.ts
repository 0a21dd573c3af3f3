// What goes wrong. Each fault is set off by one commit, so any commit of a run can be the one.
import type { Cluster } from "./cluster.ts";
import type { Fate } from "./database.ts";
import type { Operator } from "./operator.ts";
import type { Stage } from "./workload.ts";
import type { Process } from "./world.ts";

/** A worker takes a lease as over only when it has been in touch for two seconds. */
const OUTLASTS_LEASE_MS = 2500;

/** It may give the fate of the commit that set it off. */
type Fault = (writer: Process) => Fate | undefined;

function faultsOf({ world, audit }: Stage, cluster: Cluster, operator: Operator): Record<string, Fault> {
  const { random, nature } = world;
  const { postgres, layout, machines } = cluster;
  const shortly = (act: () => unknown): undefined => void world.after(random.span(300), nature, act);
  const anyone = () => random.pick(cluster.hosts)?.process;
  const absence = (): number => {
    audit.isPunctual = false;
    return random.span(1000) + (random.chance(0.7) ? layout.leaseMs + OUTLASTS_LEASE_MS : 0);
  };
  const kill = (process: Process | undefined): undefined => {
    if (process && process !== operator.process) world.kill(process);
  };
  const freeze = (process: Process | undefined): undefined => {
    if (!process) return;
    process.backlog ??= [];
    const thaw = (ms: number) => world.after(ms, nature, () => world.thaw(process));
    thaw(absence());
    // The worst time to wake is while another is at work on the same run.
    audit.onTakeover.set(process.name, () => thaw(random.span(100)));
  };
  const jump = (ms: number): void => {
    const machine = random.pick([nature.machine, ...machines]);
    audit.isPunctual = false;
    // A timer that is set just after a client's clock has jumped is late by as much, and each seed must be short.
    machine.skew += machine === nature.machine ? ms : Math.min(ms, 5000);
  };
  return {
    "crashes before a commit": (writer) => kill(writer) ?? "lost",
    "crashes after a commit": (writer) => kill(writer) ?? "unanswered",
    "crashes between commits": () => shortly(() => kill(anyone())),
    "power cuts": ({ machine }) =>
      shortly(() => {
        machine.boot++;
        for (const { process } of cluster.hosts) if (process.machine === machine) kill(process);
      }),
    "commits refused": () => "lost",
    "acknowledgements lost": () => "unanswered",
    "freezes at a commit": freeze,
    "freezes between commits": () => shortly(() => freeze(anyone())),
    "clock jumps forward": () => shortly(() => jump(random.pick([300, 5000, 3_600_000]))),
    "clock jumps back": () => shortly(() => jump(-random.pick([30, 300, 3000]))),
    "orderly stops": () =>
      shortly(() => {
        const host = random.pick(cluster.hosts);
        if (host) world.soon(host.process, () => host.stop?.(random.chance(0.5)));
      }),
    cancels: () =>
      operator.ask(async (kernel) => {
        const ids = [...audit.runs.keys()];
        if (ids.length > 0) await kernel.cancel(random.chance(0.6) ? ids[0] : random.pick(ids));
      }, 100),
    "needless resumes": () =>
      operator.ask(async (kernel) => {
        const [root] = audit.runs.keys();
        if (root) await kernel.resume(root);
      }, 100),
    ...(postgres && {
      "commits that land after their error": () => "late",
      "processes cut off"(writer) {
        postgres.cutOff.set(writer, world.now + absence());
        return random.pick(["lost", "unanswered"]);
      },
      deadlocks: () => void postgres.deadlocks++,
    }),
  };
}

/** `commits` is how many the undisturbed run took. A seed uses only some kinds of fault, so that they meet themselves. */
export function disturb(stage: Stage, cluster: Cluster, operator: Operator, commits: number): void {
  const { world, database } = stage;
  const { random } = world;
  const faults = faultsOf(stage, cluster, operator);
  // Only these leave an owner that does not know that it has been replaced, so they are drawn more often.
  const choices = [...Object.keys(faults), "freezes at a commit", "freezes between commits"];
  const kinds = random.list(1, 4, () => random.pick(choices));
  const due = new Map<number, string>();
  for (let left = random.int(1, 8), at = 0; left > 0; left--) {
    // Some come on the heels of another, while its recovery is under way.
    at = at > 0 && random.chance(0.3) ? at + random.int(1, 4) : random.int(1, commits + 4);
    due.set(at, random.pick(kinds));
  }
  let number = 0;
  database.fateOf = (writer) => {
    const kind = due.get(++number);
    if (kind === undefined) return undefined;
    world.count(`faults: ${kind}`);
    world.log(`FAULT at a commit of ${writer.name}: ${kind}`);
    return faults[kind](writer);
  };
}

// One seed: a random workflow is played undisturbed, then among faults, and the two must agree.
import { isDeepStrictEqual } from "node:util";
import { Audit } from "./audit.ts";
import { Cluster, type Layout } from "./cluster.ts";
import { Database } from "./database.ts";
import { disturb } from "./faults.ts";
import { randomFunction } from "./functions.ts";
import { randomMarkdown } from "./markdown.ts";
import { Operator } from "./operator.ts";
import { Random } from "./random.ts";
import type { Workload } from "./workload.ts";
import { type Counts, type Violation, World } from "./world.ts";

/** With no event for this long, or no end after so many, a run is stuck. */
const SILENCE_MS = 30_000;
const MOST_EVENTS = 10_000;

export interface Verdict {
  violation: Violation | undefined;
  /** Of the disturbed run. */
  counts: Counts;
  trace: string[];
}

async function play(random: Random, workload: Workload, layout: Layout, commits?: number) {
  const world = new World(random);
  const stage = { world, audit: new Audit(world), database: new Database() };
  const { audit, database } = stage;
  let events = 0;
  const states = () => [...audit.runs.values()].map(({ id, status }) => `${id.slice(0, 4)} is ${status}`).join(", ");
  database.onCommit = (writer, written) => {
    audit.commit(writer, written);
    events += written.events.length;
    if (events > MOST_EVENTS) world.fail("a run comes to its end", `After ${events} events: ${states()}`);
  };
  const played = workload.play(stage);
  const cluster = new Cluster(stage, played, layout);
  const operator = new Operator(stage, workload, played, cluster);
  world.log(`${commits ? "Disturbed" : "Undisturbed"}: ${JSON.stringify(layout)}`);
  if (commits) disturb(stage, cluster, operator, commits);
  let seen = -1;
  world.every(SILENCE_MS, world.nature, () => {
    if (events === seen) world.fail("no wake-up is lost", `Nothing happens any more: ${states()}`);
    seen = events;
  });
  await world.run();
  database.rollBack();
  return { world, result: { output: operator.output, work: world.violation ?? played.finish() } };
}

export async function simulate(seed: number): Promise<Verdict> {
  const random = new Random(seed);
  const isMarkdown = seed % 2 === 1;
  const workload = isMarkdown ? await randomMarkdown(random) : randomFunction(random);
  const root = random.pick(["queued", "queued", isMarkdown ? "driven" : "attended", "driven"]);
  const layout: Layout = {
    root,
    postgres: random.chance(0.35),
    seesDeaths: random.chance(0.75),
    leaseMs: random.pick([600, 1500]),
    workers: root === "queued" || workload.isQueued ? random.int(2, 3) : 0,
    operatorWorks: root === "queued" && random.chance(0.3),
    concurrency: random.pick([1, 2, 10]),
  };
  const plain = { postgres: false, seesDeaths: true, leaseMs: 30_000, workers: Math.min(1, layout.workers) };
  const calm = await play(random, workload, { ...layout, ...plain });
  const trace = [JSON.stringify(workload.source), ...calm.world.trace];
  if (calm.world.violation) return { violation: calm.world.violation, counts: {}, trace };
  const { world, result } = await play(random, workload, layout, calm.world.counts.commits);
  if (!isDeepStrictEqual(result, calm.result))
    world.fail("the output is an undisturbed run's", `${JSON.stringify(result)} is not ${JSON.stringify(calm.result)}`);
  world.count(`seeds: ${isMarkdown ? "Markdown plans" : "durable functions"}`);
  world.count(`seeds: on ${layout.postgres ? "the PostgreSQL driver" : "SQLite"}`);
  return { violation: world.violation, counts: world.counts, trace: [...trace, ...world.trace] };
}

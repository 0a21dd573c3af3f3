// Runs that the user starts beside the root under the limits of one key, some inside a transaction of the user's own.
import type { LimitOptions } from "../../src/kernel/index.ts";
import type { Run } from "./audit.ts";
import type { Random } from "./random.ts";
import { QUEUES, type Stage, type User } from "./workload.ts";

const PERIOD_MS = 300;

/** A process knows PostgreSQL's time only to within a round trip. */
const MARGIN_MS = 20;

interface Start {
  input: string;
  afterMs: number;
  queue: string;
  priority: number;
  /** How the user's transaction ends, if there is one. */
  ending?: "COMMIT" | "ROLLBACK";
}

export interface Limited {
  options: LimitOptions;
  starts: Start[];
}

export function randomLimited(random: Random): Limited {
  const concurrency = { key: "customer", limit: random.int(1, 2) };
  const rateLimit = { key: "customer", limit: random.int(1, 2), period: PERIOD_MS };
  return {
    options: random.pick([{ concurrency }, { rateLimit }, { concurrency, rateLimit }]),
    starts: random.list(3, 5, (index) => ({
      input: `limited ${index}`,
      afterMs: random.span(100),
      queue: random.pick(QUEUES),
      priority: random.int(0, 1),
      ending: random.pick([undefined, undefined, "COMMIT", "COMMIT", "ROLLBACK"]),
    })),
  };
}

const pause = (ms: number) => new Promise((done) => setTimeout(done, ms));

export function playLimited({ options, starts }: Limited, { world, audit, database }: Stage) {
  const runs = () => [...audit.runs.values()].filter(({ parent }) => parent === null).slice(1);
  const stored = (input: string) => database.query("SELECT id FROM pawl_runs WHERE title = $1", input)[0]?.id;
  const inLine = new Set<string>();

  audit.checks.push(() => {
    const underWay = runs().filter(({ status, owner }) => status === "running" || status === "waiting" || owner);
    if (underWay.length > (options.concurrency?.limit ?? Number.POSITIVE_INFINITY))
      world.fail("a key's limits hold", `${underWay.map(({ id }) => id)} are under way at once`);
    for (const { id, status, dueAt } of runs())
      if (status === "pending" && dueAt === null && !inLine.has(id) && inLine.add(id)) world.count("runs put in line");
  });

  async function start({ kernel, workflow, database: own }: User, { input, queue, priority, ending }: Start) {
    const all = { ...options, queue, priority, idempotencyKey: input, labels: { name: input } };
    if (!ending) return void (await kernel.start(workflow, input, all));
    const connection = own.connect ? await own.connect() : own;
    const say = (text: string) => (own.connect ? connection.query({ text }) : own.exec(text));
    try {
      await say("BEGIN");
      await say(`INSERT INTO effects VALUES ('${input}')`);
      await kernel.startWithin(connection, workflow, input, all);
      await say(ending);
    } catch (error) {
      // These are the errors of the user's own connection, which no kernel has explained.
      throw Object.assign(error as Error, { code: "STORE_FAILED" });
    } finally {
      connection.release?.(true);
    }
  }

  async function see(user: User, given: Start): Promise<void> {
    await pause(given.afterMs);
    if (given.ending === "ROLLBACK") {
      world.count("starts rolled back");
      return start(user, given).catch(() => {});
    }
    const run = () => audit.runs.get(stored(given.input)) as Run;
    await user.insist(
      () => run() !== undefined,
      () => start(user, given),
    );
    await user.insist(
      () => run().status === "completed",
      () => (/failed|blocked|canceled/.test(run().status) ? user.kernel.resume(run().id) : pause(40)),
    );
  }

  return {
    accompany: (user: User) => Promise.all(starts.map((each) => see(user, each))),

    finish(): void {
      for (const { input, ending } of starts.filter((each) => each.ending)) {
        const kept = [stored(input), database.query("SELECT 1 FROM effects WHERE key = $1", input)[0]];
        if (kept.some((each) => Boolean(each) !== (ending === "COMMIT")))
          world.fail("a start commits with its transaction", `${input} after ${ending}: ${JSON.stringify(kept)}`);
      }
      const began = database.query("SELECT started_at AS at FROM pawl_runs WHERE title LIKE 'limited%' ORDER BY 1");
      const { limit = began.length } = options.rateLimit ?? {};
      if (audit.isPunctual && began.slice(limit).some(({ at }, index) => at - began[index].at < PERIOD_MS - MARGIN_MS))
        world.fail("a key's limits hold", `Runs began at ${began.map(({ at }) => at)}`);
      const left = database.query(
        "SELECT name FROM pawl_line UNION SELECT name FROM pawl_limits WHERE expires_at IS NULL",
      );
      if (left.length > 0) world.fail("every permit is given back", JSON.stringify(left));
    },
  };
}

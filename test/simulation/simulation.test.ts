import { expect, test, vi } from "vitest";
import { addCounts, describeFailure, playSeeds, seedsFrom } from "../../scripts/simulate-seeds.mjs";

// These only compute, so a busy machine slows them in proportion.
vi.setConfig({ testTimeout: 900_000 });

async function verdictsOf(seeds: number[], options = {}) {
  const verdicts: any[] = [];
  await playSeeds(seeds, options, (verdict) => verdicts.push(verdict));
  return verdicts;
}

test("300 seeds break no rule, and meet every kind of fault", async () => {
  const verdicts = await verdictsOf(seedsFrom(1, 300));
  expect(verdicts.filter(({ violation }) => violation).map(describeFailure)).toEqual([]);
  const total = {};
  for (const { counts } of verdicts) addCounts(total, counts);
  expect(Object.keys(total).filter((what) => what.startsWith("faults"))).toHaveLength(16);
  for (const what of [
    "parks",
    "units adopted",
    "budgets spent and raised",
    "outages",
    "fallbacks",
    "spending on queues",
    "PostgreSQL receipts asked for",
  ])
    expect(total[what], what).toBeGreaterThan(5);
  for (const what of ["streams restarted", "streams read to their end", "runs put in line", "starts rolled back"])
    expect(total[what], what).toBeGreaterThan(5);
  for (const answer of [true, false]) expect(total[`patches asked for: ${answer}`]).toBeGreaterThan(5);
});

test("a queued child that is resumed keeps its reservation when its parent replays", async () => {
  const verdicts = await verdictsOf([28_233, 29_713]);
  expect(verdicts.map(({ violation }) => violation?.message)).toEqual([undefined, undefined]);
});

test("a seed gives the same trace in another process, whichever seeds came before it", async () => {
  const seeds = seedsFrom(1, 20);
  const digests = async (order: number[]) => (await verdictsOf(order)).map(({ digest }) => digest);
  const forward = await digests(seeds);
  expect((await digests(seeds.toReversed())).toReversed()).toEqual(forward);
  expect(new Set(forward).size).toBe(seeds.length);
});

const MUTATIONS = [
  {
    broken: "fencing",
    rule: "one owner writes at a time",
    file: "src/kernel/state/run.ts",
    from: "run.epoch === lease.epoch && ",
    to: "",
  },
  {
    broken: "the check for unseen events at parking",
    rule: "no wake-up is lost",
    file: "src/kernel/state/owner.ts",
    from: "run?.seq !== position.seen",
    to: "!run",
  },
  {
    broken: "memoization",
    rule: "a recorded step never runs again",
    file: "src/kernel/runtime/steps.ts",
    from: "record.result ?? ",
    to: "",
  },
  {
    broken: "asking for a receipt",
    rule: "a step is recorded once",
    file: "src/kernel/store/postgres/writer.ts",
    from: "await this.#didCommit(receipt)",
    to: "false",
  },
  {
    broken: "holding back a run that has no permit",
    rule: "a key's limits hold",
    file: "src/kernel/state/permits.ts",
    from: "askers.splice(0, key.limit - key.held)",
    to: "askers.splice(0)",
  },
  {
    broken: "counting what was used before a resume",
    rule: "budgets hold",
    file: "src/flow/limits/budget.ts",
    from: "this.#tally[each] = used[each] ?? 0",
    to: "this.#tally[each] = 0",
  },
  {
    broken: "reserving for work in flight",
    rule: "budgets hold",
    file: "src/flow/limits/budget.ts",
    from: "ledger.#reservations.add(work)",
    to: "void work",
  },
];

test.each(MUTATIONS)("without $broken, a seed breaks the rule that $rule", async ({ rule, ...mutation }) => {
  let caught: any;
  await playSeeds(seedsFrom(1, 1500), { mutation }, (verdict) => {
    if (verdict.violation?.rule === rule) caught = verdict;
    return !caught;
  });
  expect(caught, "No seed noticed").toBeDefined();
  expect(describeFailure(caught)).toContain(`npm run simulate -- --seed ${caught.seed}`);
});

test("a mutation whose text is gone is refused", async () => {
  const mutation = { ...MUTATIONS[0], from: "no such text" };
  await expect(verdictsOf([1], { mutation })).rejects.toThrow("must hold this text exactly once");
});

// `npm run kills` runs this with more kills. A seed fixes the plans and the kills; where each lands is up to the machine.
import fc from "fast-check";
import { expect, test } from "vitest";
import { plans } from "./kills/plans.ts";
import { type Kill, type Tally, Trial } from "./kills/trial.ts";

const count = Number(process.env.KILLS ?? 12);
const firstSeed = Number(process.env.KILLS_SEED ?? 1);

const kills: fc.Arbitrary<Kill> = fc.record({
  target: fc.constantFrom("engine", "supervisor", "both"),
  lines: fc.oneof({ weight: 1, arbitrary: fc.constant(0) }, { weight: 4, arbitrary: fc.integer({ min: 1, max: 16 }) }),
  delay: fc.nat(1000).map((thousandths) => thousandths / 1000),
});

function* killsFrom(seed: number, tally: Tally) {
  for (const kill of fc.sample(kills, { seed, numRuns: 500, unbiased: true })) if (tally.kills < count) yield kill;
}

test.runIf(process.platform === "linux")(
  `after ${count} kills each output is the undisturbed one, and only work that was lost has run again`,
  { timeout: 120_000 + count * 10_000 },
  async () => {
    const tally: Tally = { runs: 0, kills: 0 };
    for (let seed = firstSeed; tally.kills < count; seed++, tally.runs++) {
      const [plan] = fc.sample(plans, { seed, numRuns: 1, unbiased: true });
      const [calm, disturbed] = await Promise.all([
        new Trial().run(plan),
        new Trial(tally).run(plan, killsFrom(seed, tally)),
      ]).catch((cause) => Promise.reject(new Error(`Seed ${seed}`, { cause })));
      expect(disturbed.same, `Seed ${seed}`).toEqual(calm.same);
      // A call that was cut short is counted too.
      expect(disturbed.tokens, `Seed ${seed}`).toBeGreaterThanOrEqual(calm.tokens);
    }
    if (process.env.KILLS) console.table(Object.fromEntries(Object.entries(tally).sort()));
  },
);

// Moments that a running workflow meets only by chance, brought about one transition at a time.
import { expect, test } from "vitest";
import { takeOwnership } from "../../src/kernel/state/claims.ts";
import { History } from "../../src/kernel/state/history.ts";
import { resetCrashCount } from "../../src/kernel/state/owner.ts";
import { addWait, broadcast, removeWaits } from "../../src/kernel/state/signals.ts";
import { Place } from "./support.ts";

async function pending(input: unknown = null) {
  const kernel = new Place().kernel();
  const { store, claimant } = (kernel as any).context;
  return { kernel, store, claimant, id: await kernel.start({ name: "flow" }, input) };
}

test("an owner that has been replaced cannot reset a run's crash count", async () => {
  const { kernel, store, claimant, id } = await pending();
  const take = () =>
    store.write(function* (tx) {
      return yield* takeOwnership(tx, Object.assign(yield* tx.get(id), { crashes: 3 }), claimant);
    });
  const [first, second] = [await take(), await take()];
  await store.write((tx) => resetCrashCount(tx, first.run));
  expect((await kernel.get(id)).crashes).toBe(3);
  await store.write((tx) => resetCrashCount(tx, second.run));
  expect((await kernel.get(id)).crashes).toBe(0);
});

test("a run's waits are removed even in the commit that began them, and another run's are not", async () => {
  const { kernel, store, id } = await pending();
  const other = await kernel.start({ name: "flow" }, null);
  await store.write(function* (tx) {
    for (const run of [id, other]) addWait(tx, { run: (yield* tx.get(run)).id, step: "s", signal: "go", until: null });
    yield* removeWaits(tx, id);
  });
  expect(await store.write((tx) => broadcast(tx, "go", "1"))).toEqual([other]);
});

test("a step with news after its failure has all of its attempts again", () => {
  const history = new History();
  const error = { name: "Error", message: "broken" };
  history.apply({ seq: 2, at: 0, type: "step.failed", name: "s", data: { attempt: 1, error } });
  history.apply({ seq: 3, at: 0, type: "run.resumed" });
  history.apply({ seq: 4, at: 0, type: "step.retrying", name: "s", data: { attempt: 2, error, until: 9 } });
  expect(history.takeStep("s")).toMatchObject({ result: undefined, attempts: 2, failures: 1, retryAt: 9 });
});

test.each([3, 5000])("the size of a value of %i characters is given in bytes", async (length) => {
  const { kernel, id } = await pending("é".repeat(length));
  expect(await kernel.valueBytes(id, 1)).toBe(2 * length + 2);
});

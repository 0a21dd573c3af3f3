import { expect, test } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { fail, Latch, ONCE, Place, postgres, range, reaches, refusal } from "./support.ts";

const LONG = "shared ".repeat(200);

test("pages of runs join up, whatever the filter, though many were made in one millisecond", async () => {
  const kernel = new Place().kernel();
  const ids = await Promise.all(
    range(24).map((index) =>
      kernel.start({ name: "flow" }, null, { scope: `p${index % 2}`, labels: index % 3 ? {} : { name: "titled" } }),
    ),
  );
  await Promise.all(ids.slice(0, 12).map((id) => kernel.cancel(id)));
  async function all(filter) {
    const found = await kernel.list({ ...filter, limit: 5 });
    for (let page = found; page.length > 0; found.push(...page))
      page = await kernel.list({ ...filter, limit: 5, before: found.at(-1) });
    return found.map(({ id }) => ids.indexOf(id)).sort((a, b) => a - b);
  }
  expect(await all({})).toEqual(range(24));
  expect(await all({ statuses: ["pending", "canceled", "completed"] })).toEqual(range(24));
  expect(await all({ statuses: ["canceled"], scope: "p1" })).toEqual([1, 3, 5, 7, 9, 11]);
  expect(await all({ workflow: "titled", scope: "p0" })).toEqual([0, 6, 12, 18]);
  expect(await kernel.facets()).toEqual([
    { scope: "p0", workflow: "flow", count: 8 },
    { scope: "p0", workflow: "titled", count: 4 },
    { scope: "p1", workflow: "flow", count: 8 },
    { scope: "p1", workflow: "titled", count: 4 },
  ]);
});

test("removing a tree takes all that is its own, and leaves what another run shares", async () => {
  const place = new Place();
  const child = defineWorkflow({ name: "child" }, ({ step, input }) => step.run({ name: "own" }, () => LONG + input));
  const flow = defineWorkflow({ name: "flow" }, async ({ step, input }) => {
    await step.runWorkflow(child, input);
    return LONG;
  });
  const [pawl, kernel] = [await place.serve([flow, child]), place.kernel()];
  const [first, second] = [await pawl.start(flow, 1), await pawl.start(flow, 2)];
  await Promise.all([first.result(), second.result()]);
  const [, inner] = await kernel.tree(first.id).then((tree) => tree.sort((a) => (a.parent ? 1 : -1)));

  expect(await kernel.remove([inner.id, "unknown"])).toEqual([]);
  expect(await kernel.remove([first.id], 0)).toEqual([]);
  expect(await kernel.trees([first.id, "unknown"])).toEqual([await kernel.tree(first.id)]);
  expect(await kernel.remove([first.id])).toEqual([first.id]);
  await expect(kernel.value(first.id, 1)).rejects.toMatchObject({ code: "RUN_NOT_FOUND" });
  await expect(kernel.get(inner.id)).rejects.toMatchObject({ code: "RUN_NOT_FOUND" });
  expect(await place.sql("SELECT 1 FROM @blobs")).toHaveLength(2);
  expect(await pawl.get(second.id).result()).toBe(LONG);

  await kernel.remove([second.id]);
  for (const table of ["runs", "events", "blobs", "uses"])
    expect(await place.sql(`SELECT 1 FROM @${table}`)).toEqual([]);
});

test("a tree is not removed while it is open, held or being resumed", async () => {
  const place = new Place();
  const latch = new Latch();
  const stubborn = defineWorkflow({ name: "stubborn" }, ({ step }) =>
    step.run({ name: "hold" }, () => latch.hold({ signal: new AbortController().signal })),
  );
  const broken = defineWorkflow({ name: "broken" }, ({ step }) =>
    step.run({ name: "fail", retryPolicy: ONCE }, () => fail()),
  );
  const [pawl, kernel] = [await place.serve([stubborn, broken]), place.kernel()];
  const [held, failed] = [await pawl.start(stubborn), await pawl.start(broken)];
  const pending = await pawl.start(broken, null, { availableAt: "1d" });
  await Promise.all([latch.reached(), reaches(failed, "failed")]);
  await held.cancel();

  const [, removed] = await Promise.all([kernel.resume(failed.id), kernel.remove([held.id, failed.id, pending.id])]);
  expect(removed).toEqual([]);
  latch.open();
  await kernel.released(held.id);
  expect(await kernel.remove([held.id])).toEqual([held.id]);
});

test("the runs that wait for a kind of signal are found by the start of its name", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, ({ step, input }) => step.waitForSignal({ signal: input as string }));
  const pawl = await place.serve([flow]);
  const handles = await Promise.all(["ask é", "ask b", "other"].map((name) => pawl.start(flow, name)));
  await Promise.all(handles.map((handle) => reaches(handle, "waiting")));
  await handles[1].cancel();
  expect(await place.kernel().awaiting("ask ", 10)).toEqual([handles[0].id]);
});

test.each([
  [1, 3, 1],
  [3, 1, 1],
  [3, 1, 2],
])("a parked run of %i steps is not taken for one of %i that has its key, %i to a commit", async (was, now, count) => {
  const flow = defineWorkflow({ name: "flow" }, async ({ input, step }) => {
    await Promise.all(range(Number(input)).map((index) => step.run({ name: "work" }, () => index)));
    return (await step.waitForSignal({ signal: "go" }))?.data;
  });
  const place = new Place();
  const [first, second] = [place.kernel(), place.kernel()];
  const park = async (kernel: typeof first, key: number, steps: number) => {
    const id = await kernel.start(flow, steps, { idempotencyKey: `key ${key}` });
    await kernel.drive(id, flow, { linger: () => 0 });
    return id;
  };
  const ids: string[] = [];
  for (const key of range(count)) {
    ids.push(await park(first, key, was));
    await second.cancel(ids[key]);
    await second.remove([ids[key]]);
    await park(second, key, now);
  }
  await Promise.all(ids.map((id) => first.signal(id, "go", 7)));
  for (const id of ids) {
    await second.drive(id, flow);
    expect(await second.stopped(id)).toMatchObject({ type: "run.completed", value: "7" });
  }
});

test.skipIf(postgres)("a run whose row has fallen behind its feed is reported as damage, with no SQL", async () => {
  const place = new Place();
  const kernel = place.kernel();
  const id = await kernel.start({ name: "flow" }, null);
  await place.sql("UPDATE @runs SET seq = 0");
  expect((await refusal(kernel.cancel(id))).message).toMatch(/cannot be used: it is damaged$/);
});

test("a run that another supersedes is ended for good, unless it has completed", async () => {
  const kernel = new Place().kernel();
  const flow = { name: "flow", body: () => "done" };
  const [open, completed] = [await kernel.start(flow, null), await kernel.start(flow, null)];
  await kernel.drive(completed, flow);

  const successor = await kernel.start(flow, null, { supersedes: open });
  await kernel.start(flow, null, { supersedes: completed });

  const successorOf = async (id: string) => kernel.successor(await kernel.get(id));
  expect([(await kernel.get(open)).status, await successorOf(open)]).toEqual(["canceled", successor]);
  expect([await successorOf(completed), await successorOf(successor)]).toEqual([undefined, undefined]);
  const superseded = { code: "RUN_SUPERSEDED", message: expect.stringContaining(successor) };
  expect(await refusal(kernel.resume(open))).toMatchObject(superseded);
  expect(await refusal(kernel.start(flow, null, { supersedes: open }))).toMatchObject(superseded);
  expect(await kernel.list({ limit: 10 })).toHaveLength(4);
});

test("a list can take several scopes, among them the runs that have none", async () => {
  const kernel = new Place().kernel();
  const ids: string[] = [];
  for (const scope of ["mine", undefined, "theirs"]) ids.push(await kernel.start({ name: "flow" }, null, { scope }));
  const listed = await kernel.list({ scope: ["mine", null], limit: 10 });
  expect(listed.map(({ id }) => id).sort()).toEqual(ids.slice(0, 2).sort());
});

test("a summary is replaced whole, is kept only for a run that exists, and goes with its run", async () => {
  const kernel = new Place().kernel();
  const id = await kernel.start({ name: "flow" }, null);
  expect(await kernel.summary(id)).toBeUndefined();

  for (const text of ["first", "second"]) await kernel.putSummary(id, text);
  expect(await kernel.summary(id)).toBe("second");

  await kernel.cancel(id);
  await kernel.remove([id]);
  await kernel.putSummary(id, "late");
  expect(await kernel.summary(id)).toBeUndefined();
});

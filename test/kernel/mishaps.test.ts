// Orders of events that the simulation came upon, each brought about by hand.
import { expect, test, vi } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { HOUR } from "./machine.ts";
import { feed, Place, postgres, refusal, served } from "./support.ts";

test.for(["keep", "blob"])("a database that fails under run.%s is not the workflow's to catch", async (method) => {
  const place = new Place();
  const kernel = place.kernel();
  const flow = defineWorkflow({ name: "flow" }, async ({ run }) => {
    await place.sql("ALTER TABLE @blobs RENAME TO @away");
    return run[method]("text").catch(() => "caught");
  });
  const id = await kernel.start(flow, null);
  expect(await refusal(kernel.drive(id, flow))).toMatchObject({ code: "STORE_FAILED" });
  expect(await kernel.get(id)).toMatchObject({ outcome: null, owner: null });
});

test("an atomic step is not said to start after it has completed", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    Promise.all([step.sendSignal({ name: "send", signal: "news" }), step.sleep("nap", 0)]).then(() => null),
  );
  const handle = await (await served(flow)).start(flow);
  await handle.result();
  expect((await feed(handle)).findLast(({ name }) => name === "send")?.type).toBe("step.completed");
});

test.runIf(postgres)("a run that is started just after this machine's clock has jumped is due at once", async () => {
  const kernel = new Place().kernel();
  await kernel.ready();
  const { now } = Date;
  const jumped = vi.spyOn(Date, "now").mockImplementation(() => now() + HOUR);
  const id = await kernel.start({ name: "flow" }, null).finally(() => jumped.mockRestore());
  expect((await kernel.get(id)).dueAt).toBeLessThan(now() + HOUR / 2);
});

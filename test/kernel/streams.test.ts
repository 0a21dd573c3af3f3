import { expect, test } from "vitest";
import { type Attempt, type Chunk, defineWorkflow } from "../../src/sdk/index.ts";
import { AT_ONCE, fail, feed, Latch, ONCE, Place, range, reaches, refusal } from "./support.ts";

async function all(chunks: AsyncIterable<Chunk>) {
  const read: Chunk[] = [];
  for await (const chunk of chunks) read.push(chunk);
  return read;
}

const values = async (chunks: AsyncIterable<Chunk>) => (await all(chunks)).map(({ value }) => value);

/** Starts a run whose step `say` does this work and which then waits, and gives its handle as another process has it. */
async function saying(work: (attempt: Attempt) => unknown, options = {}) {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.run({ name: "say", retryPolicy: ONCE, ...options }, work);
    await step.waitForSignal({ signal: "go" });
  });
  const { id } = await (await place.serve([flow])).start(flow);
  return { place, run: (await place.open()).get(id) };
}

test("chunks that are not awaited are all kept, in order, and a reader ends with the step", async () => {
  const { run } = await saying(({ write }) => void range(600).map(write));
  expect(await all(run.stream("say"))).toEqual(range(600).map((n) => ({ offset: n, value: n, restarted: false })));
  expect(await values(run.stream("say", { offset: 597 }))).toEqual([597, 598, 599]);
  expect(await values(run.stream("say", { offset: 700 }))).toEqual([]);
  await reaches(run, "waiting");
  await run.signal("go");
  await run.result();
  // The replay wrote nothing again, and the feed holds none of it.
  expect([(await values(run.stream("say"))).length, (await feed(run)).length < 10]).toEqual([600, true]);
});

test("a reader gets each chunk while the step is still at work", async () => {
  const latch = new Latch();
  const { run } = await saying(async (attempt) => {
    await attempt.write({ token: "nul\0 😀" });
    await latch.hold(attempt);
    await attempt.write(undefined);
  });
  await latch.reached();
  expect(await values(run.stream("say", { follow: false }))).toEqual([{ token: "nul\0 😀" }]);
  const read: unknown[] = [];
  for await (const { value } of run.stream("say")) {
    read.push(value);
    latch.open();
  }
  expect(read).toEqual([{ token: "nul\0 😀" }, null]);
});

test("a retry goes on from the next offset, and is marked", async () => {
  const work = ({ write, attempt }: Attempt) => {
    for (const word of ["a", "b"]) write(word);
    return attempt > 1 || fail();
  };
  const { run } = await saying(work, { retryPolicy: AT_ONCE });
  const marked = (await all(run.stream("say"))).map(({ value, restarted }) => (restarted ? `|${value}` : value));
  expect(marked.join("")).toBe("ab|ab");
});

test("a reader ends at a failure that the workflow catches, and goes on past one that is resumed", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step
      .run({ name: "caught", retryPolicy: ONCE }, ({ write }) => write("only").then(() => fail()))
      .catch(() => {});
    await step.waitForSignal({ signal: "go" });
    await step.run({ name: "resumed", retryPolicy: ONCE }, async (attempt) => {
      await attempt.write(attempt.attempt);
      await (attempt.attempt === 1 ? fail() : latch.hold(attempt));
      await attempt.write("end");
    });
  });
  const run = await (await new Place().serve([flow])).start(flow);
  expect(await values(run.stream("caught"))).toEqual(["only"]);
  await run.signal("go");
  await reaches(run, "failed");
  await run.resume();
  await latch.reached();
  const read: unknown[] = [];
  for await (const { value } of run.stream("resumed")) {
    read.push(value);
    latch.open();
  }
  expect(read).toEqual([1, 2, "end"]);
});

test("each item of a map has a stream of its own", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.map({ name: "say" }, ["ab", "cd"], (word, { write }) => void [...word].map(write)),
  );
  const run = await (await new Place().serve([flow])).start(flow);
  const read = await Promise.all(["say[0]", "say[1]", "none"].map((name) => values(run.stream(name))));
  expect(read).toEqual([["a", "b"], ["c", "d"], []]);
});

test.each([new Date(0), "x".repeat(2 ** 20)])("a chunk that cannot be stored fails its step: %#", async (bad) => {
  const { run } = await saying(({ write }) => void ["good", bad, "later"].map(write));
  expect((await refusal(run.result())).code).toBe("VALUE_INVALID");
  expect(await values(run.stream("say"))).toEqual(["good"]);
});

test("an attempt that has timed out cannot write among the next one's chunks", async () => {
  let stale: Attempt["write"];
  const work = async ({ write, attempt }: Attempt) => {
    stale ??= write;
    if (attempt === 1) await new Promise(() => {});
    write((await refusal(stale("late"))).code);
  };
  const { run } = await saying(work, { timeout: 200, retryPolicy: { ...AT_ONCE, maximumAttempts: 0 } });
  expect(await values(run.stream("say"))).toEqual(["STREAM_CLOSED"]);
});

test("a cancel ends the reader, and a step that awaits its writes", async () => {
  let ended: (error: unknown) => void;
  const ending = new Promise((resolve) => (ended = resolve));
  const { run } = await saying(async ({ write }) => {
    for (;;) await write("more").catch((error) => fail(ended(error)));
  });
  for await (const { offset } of run.stream("say")) if (offset === 3) await run.cancel();
  expect(await ending).toMatchObject({ code: "LEASE_LOST" });
});

test("a reader can be aborted, and is refused a bad offset or a run that does not exist", async () => {
  const { place, run } = await saying(new Latch().hold);
  const signal = AbortSignal.timeout(20);
  expect((await refusal(all(run.stream("say", { signal })))).name).toBe("TimeoutError");
  expect((await refusal(all(run.stream("say", { offset: -1 })))).code).toBe("OPTION_INVALID");
  expect((await refusal(all((await place.open()).get("none").stream("say")))).code).toBe("RUN_NOT_FOUND");
});

test.each(["UPDATE @chunks SET value = '9'", "DELETE FROM @chunks"])("damage is reported: %s", async (harm) => {
  const { place, run } = await saying(({ write }) => void range(3).map(write));
  await reaches(run, "waiting");
  await place.sql(`${harm} WHERE number = 1`);
  expect((await refusal(all(run.stream("say")))).code).toBe("STORE_DAMAGED");
});

test("a stream is removed with its run", async () => {
  const { place, run } = await saying(({ write }) => write("word"));
  await run.signal("go");
  await run.result();
  expect(await place.kernel().remove([run.id])).toEqual([run.id]);
  expect(await place.sql("SELECT * FROM @chunks")).toEqual([]);
});

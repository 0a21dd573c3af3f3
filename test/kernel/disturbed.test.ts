import fc from "fast-check";
import { expect, test } from "vitest";
import { defineWorkflow, type StepApi } from "../../src/app/api/index.ts";
import { Kernel } from "../../src/kernel/index.ts";
import { AT_ONCE, fail, Place } from "./support.ts";

type Program =
  | { kind: "step"; failures: number }
  | { kind: "map"; width: number }
  | { kind: "sleep" | "signal" }
  | { kind: "child"; inner: Program }
  | { kind: "each" | "all"; parts: Program[] };

const { program } = fc.letrec<{ program: Program }>((tie) => ({
  program: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      fc.record({ kind: fc.constant("step"), failures: fc.nat(3) }),
      fc.record({ kind: fc.constant("map"), width: fc.nat(4) }),
      fc.record({ kind: fc.constantFrom("sleep", "signal") }),
    ),
    fc.record({ kind: fc.constant("child"), inner: tie("program") }),
    fc.record({
      kind: fc.constantFrom("each", "all"),
      parts: fc.array(tie("program"), { minLength: 2, maxLength: 3 }),
    }),
  ),
}));

/** What a program gives when nothing disturbs it. */
function expected(node: Program, path: string): unknown {
  if (node.kind === "step") return node.failures < 3 ? `${path} try ${node.failures + 1}` : "gave up";
  if (node.kind === "map") return Array.from({ length: node.width }, (_none, index) => path + index);
  if (node.kind === "child") return expected(node.inner, `${path}c`);
  if ("parts" in node) return node.parts.map((part, index) => expected(part, path + index));
  return node.kind === "sleep" ? null : path;
}

/** Names repeat on purpose: only a replay in the recorded order numbers them as before. */
function interpreter(began: (attempt: string) => void) {
  async function walk(step: StepApi, node: Program, path: string): Promise<unknown> {
    const options = { name: "work", key: path, retryPolicy: AT_ONCE };
    const work = async ({ idempotencyKey, attempt }, result: string, failures = 0) => {
      began(`${idempotencyKey} ${attempt}`);
      await new Promise((done) => setTimeout(done, Math.random() * 3));
      return attempt > failures ? result : fail();
    };
    if (node.kind === "step")
      return step.run(options, (at) => work(at, `${path} try ${at.attempt}`, node.failures)).catch(() => "gave up");
    if (node.kind === "map")
      return step.map({ ...options, concurrency: 2 }, Array(node.width), (_item, at) => work(at, path + at.index));
    if (node.kind === "child") return step.runWorkflow(flow, { node: node.inner, path: `${path}c` });
    if (node.kind === "sleep") return step.sleep("nap", 3).then(() => null);
    if (node.kind === "signal") return (await step.waitForSignal({ signal: path }))?.data;
    if (!("parts" in node)) return fail();
    if (node.kind === "all") return Promise.all(node.parts.map((part, index) => walk(step, part, path + index)));
    const results = [];
    for (const [index, part] of node.parts.entries()) results.push(await walk(step, part, path + index));
    return results;
  }
  const flow = defineWorkflow({ name: "flow" }, ({ input, step }: any) => walk(step, input.node, input.path));
  return flow;
}

/** The store sees a process that dies after so many commits, without hearing the answer to its last. */
function mortal(place: Place, owner: string, commits: number) {
  const kernel = new Kernel({ ...place, claimant: { owner, leaseMs: 3_600_000, sees: (run) => run.owner === owner } });
  const { store } = (kernel as any).surroundings;
  const write = store.write.bind(store);
  let left = commits;
  store.write = async (transition: unknown) => {
    const result = left-- > 0 ? await write(transition) : undefined;
    return left > 0 ? result : fail("died");
  };
  return kernel;
}

test("crashes and parks change no output, and no recorded attempt is made again", async () => {
  const place = new Place();
  const outside = place.kernel();
  // Fewer than would have the run blocked.
  const lives = fc.array(fc.integer({ min: 1, max: 7 }), { minLength: 1, maxLength: 4 });
  const seen = { deaths: 0, parks: 0 };
  const property = fc.asyncProperty(
    fc.array(program, { minLength: 1, maxLength: 3 }),
    lives,
    async (parts, commits) => {
      const node: Program = { kind: "all", parts };
      const repeated: string[] = [];
      let recorded = new Set<string>();
      const flow = interpreter((attempt) => (recorded.has(attempt) ? repeated.push(attempt) : recorded.add(attempt)));
      const id = await outside.start(flow, { node, path: "/" });
      const sent = new Set<string>();
      for (let life = 0; (await outside.get(id)).outcome === null; life++) {
        const kernel = mortal(place, `life ${life}`, commits[life] ?? Number.POSITIVE_INFINITY);
        await kernel.drive(id, flow, { linger: () => 0 }).then(
          () => (seen.parks += Number(life >= commits.length + 1)),
          (error) => (error === "died" ? seen.deaths++ : fail(error)),
        );
        await kernel.close();
        recorded = new Set();
        for (const run of await outside.tree(id)) {
          for await (const page of outside.events(run.id)) {
            for (const { type, name, data } of page as any[]) {
              if (/^step\.(completed|retrying|failed)$/.test(type)) recorded.add(`${run.id}/${name} ${data.attempt}`);
              if (!data?.signal || sent.has(data.signal)) continue;
              sent.add(data.signal);
              await outside.signal(run.id, data.signal, data.signal);
            }
          }
        }
      }
      const stop = await outside.stopped(id);
      expect(stop.data ?? outside.decode(stop.value)).toEqual(expected(node, "/"));
      expect(repeated).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 30 });
  expect(seen.deaths).toBeGreaterThan(30);
  expect(seen.parks).toBeGreaterThan(0);
});

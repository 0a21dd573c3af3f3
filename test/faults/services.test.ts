// Outages, empty accounts, pauses and fallbacks, as a whole run meets them.
import { describe, expect, onTestFinished, test } from "vitest";
import { interruptionOf } from "../../src/flow/execute/interruptions.ts";
import { BlockedError, type PauseError, toFailure } from "../../src/kernel/index.ts";
import type { UnitFailure } from "../../src/process/unit.ts";
import { HOLD, inGit, numbers, PASS, project, source, step, useAgent } from "../flow/project.ts";
import { type Reply, type Script, startModelServer } from "../support/model-server.ts";
import { type Sandbox, until } from "../support/pawl.ts";
import { expectNothingRaw } from "./support.ts";

const ASK = "## ask\n\nDescribe it.\n";
const FIVE_DAYS = { status: 429, error: "Weekly limit reached", headers: { "retry-after": "432000" } };
const NO_CREDIT = { status: 400, error: "Your credit balance is too low to access the Anthropic API." };

/** An engine for each script, of which the first is the default. */
async function useEngines(box: Sandbox, scripts: Record<string, Script>) {
  const entries = Object.entries(scripts).map(async ([name, script]) => {
    const server = await startModelServer(script);
    onTestFinished(() => server.close());
    return [name, server] as const;
  });
  const servers = Object.fromEntries(await Promise.all(entries));
  const engines = Object.entries(servers).map(([name, { openai }]) => [
    name,
    { kind: "llm", endpoint: openai, model: `model-${name}`, apiKey: "$MODEL_KEY" },
  ]);
  box.env.MODEL_KEY = "made-up-first-key";
  const defaults = { engine: Object.keys(scripts)[0] };
  box.write({ "pawl.yaml": JSON.stringify({ engines: Object.fromEntries(engines), defaults }) });
  return servers;
}

async function startPaused(box: Sandbox) {
  const running = box.start("run", "w.md", "--json");
  await until(() => running.stderr.includes("Weekly limit reached"));
  return running;
}

describe("an outage", () => {
  test.each<Reply>([{ status: 500, error: "The server had an error" }, { status: 408, raw: "" }, { drop: true }])(
    "is waited out, and uses no attempt: %j",
    async (reply) => {
      const box = project([{ id: "ask", on_error: "continue" }], {}, ASK);
      await useEngines(box, { a: ({ index }) => (index === 0 ? reply : "fine") });
      expect(await box.json("run", "w.md")).toMatchObject({ output: "fine", usage: { units: 1 } });
    },
  );

  test("starts no more items of a map", async () => {
    const box = project([{ id: "ask", map: { over: numbers(20), concurrency: 2 } }], {}, ASK);
    const { a } = await useEngines(box, { a: ({ index }) => (index < 4 ? { status: 503, error: "Down" } : "fine") });
    expect((await box.json("run", "w.md")).status).toBe("completed");
    const items = a.requests.slice(0, 4).map(({ text }) => /index (\d+)/.exec(text)?.[1]);
    expect(new Set(items)).toEqual(new Set(["0", "1"]));
  });

  /** The waits that one failure leads to when it comes again and again, and how they end. */
  function waitsFor(failure: UnitFailure, last?: ReturnType<typeof toFailure>) {
    const waits: number[] = [];
    const alone = { engine: "a", others: [], since: 1 };
    for (let error = interruptionOf(failure, last, alone); waits.length < 100; ) {
      if (error instanceof BlockedError) return { waits, blocked: toFailure(error) };
      waits.push((error as PauseError).ms / 1000);
      error = interruptionOf(failure, toFailure(error), alone);
    }
    return { waits };
  }

  test("blocks the run after five minutes, and a resume waits as long again", () => {
    const down = { reason: "unavailable", message: "Down" } as const;
    const { waits, blocked } = waitsFor(down);
    expect([waits, blocked?.code]).toEqual([[1, 2, 4, 8, 16, 32, 60, 60, 60, 60], "UNAVAILABLE"]);
    expect(waitsFor(down, blocked).waits).toEqual(waits);
    expect(waitsFor({ ...down, hasProgressed: true }).blocked).toBeUndefined();
  });

  test("is told from a limit, which blocks only if it never names its end", () => {
    const limited = { reason: "llm_rate_limit", message: "Slow down" } as const;
    expect(waitsFor(limited).blocked?.code).toBe("LLM_RATE_LIMIT");
    expect(waitsFor({ ...limited, retryAfterMs: 5000 }).blocked).toBeUndefined();
  });
});

test("an empty account blocks at once in the server's words, whatever on_error says", async () => {
  const box = project([{ id: "ask", map: { over: numbers(9), concurrency: 1 }, on_error: "continue" }], {}, ASK);
  const { a } = await useEngines(box, { a: ({ index }) => (index === 2 ? NO_CREDIT : "fine") });
  const { status, error } = await box.json("run", "w.md");
  expect([status, error.message, a.requests.length]).toEqual(["blocked", expect.stringContaining(NO_CREDIT.error), 3]);
  expect((await box.json("resume")).output).toEqual(Array(9).fill("fine"));
});

test("a request above the whole limit fails its unit, and pauses nothing", async () => {
  const box = project([{ id: "ask", map: { over: ["huge", "small"], concurrency: 1 }, on_error: "continue" }], {}, ASK);
  const error = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 37313.";
  await useEngines(box, { a: ({ text }) => (text.includes("huge") ? { status: 429, error } : "fine") });
  const { output, steps } = await box.json("run", "w.md");
  expect([output, steps[0].failures[0].error.code]).toEqual([[null, "fine"], "CONTEXT_OVERFLOW"]);
});

describe("a pause of five days", () => {
  test("is shown in the server's words, and a resume asks at once", async () => {
    const box = project([{ id: "ask" }], {}, ASK);
    await useEngines(box, { a: ({ index }) => (index === 0 ? FIVE_DAYS : "fine") });
    const running = await startPaused(box);
    expect((await box.run("status")).stdout).toContain("Weekly limit reached");
    expect((await box.run("doctor")).stdout).toContain("Weekly limit reached");
    await running.kill("SIGINT");
    expect((await box.json("resume")).output).toBe("fine");
    expect((await box.run("doctor")).stdout).not.toContain("Weekly limit reached");
  });

  test.each([
    [[], "from a"],
    [["--engine", "b"], "from b"],
  ])("in a detached run is ended by resume %j", async (flags, output) => {
    const box = project([{ id: "kid", uses: "./kid.md" }], {}, "");
    box.write({ "kid.md": source([{ id: "ask" }], ASK) });
    const { a } = await useEngines(box, { a: ({ index }) => (index === 0 ? FIVE_DAYS : "from a"), b: () => "from b" });
    await inGit(box).run("run", "w.md", "--detach");
    await until(async () => (await box.run("status", "--json")).stdout.includes("Weekly limit reached"));
    expect(await box.json("resume", ...flags)).toMatchObject({ status: "completed", output });
    expect(a.requests).toHaveLength(flags.length === 0 ? 2 : 1);
    await until(() => box.processes().length === 0);
  });

  test("at a terminal is ended by a resume at another, and the first lets the run go", async () => {
    const box = project([{ id: "ask" }], {}, ASK);
    const { a } = await useEngines(box, { a: ({ index }) => (index === 0 ? FIVE_DAYS : "fine") });
    const running = await startPaused(box);
    expect((await box.json("resume")).output).toBe("fine");
    expectNothingRaw(await running.done);
    expect(a.requests).toHaveLength(2);
  });

  test("does not let a resume take a run in which another step is working", async () => {
    const box = project([{ id: "ask", needs: [] }, step("hold", HOLD, { needs: [] })], {}, ASK);
    await useEngines(box, { a: () => FIVE_DAYS });
    await startPaused(box);
    await until(async () => (await box.json("status")).steps[1].active?.length === 1);
    expect((await box.json("resume")).error.code).toBe("RUN_HELD");
  });

  test("does not hold a new run, whose answer ends it for the run that waits", async () => {
    const box = project([{ id: "ask" }], {}, ASK);
    await useEngines(box, { a: ({ index }) => (index === 0 ? FIVE_DAYS : "fine") });
    const running = await startPaused(box);
    expect((await box.json("run", "w.md")).output).toBe("fine");
    expect((await running.done).json.output).toBe("fine");
  });

  test.each([
    ["key", { env: { MODEL_KEY: "made-up-other-key" } }],
    ["model", { model: "other" }],
  ])("does not hold work with another %s", async (_name, other) => {
    const steps = [
      { id: "ask", needs: [] },
      step("hold", "until [ -e go ]; do sleep 0.02; done", { needs: [] }),
      { id: "more", needs: ["hold"], ...other },
    ];
    const box = project(steps, {}, `${ASK}\n## more\n\nSay more.\n`);
    const { a } = await useEngines(box, { a: ({ index }) => (index === 0 ? FIVE_DAYS : "fine") });
    await startPaused(box);
    box.write({ go: "" });
    await until(async () => (await box.json("status")).steps[2].status === "completed");
    expect(a.requests).toHaveLength(2);
  });
});

describe("a fallback", () => {
  test.each<Reply>([FIVE_DAYS, NO_CREDIT, { status: 401, error: "No" }, { status: 500, error: "Down" }])(
    "takes the work after %j, with its own model, and the record says so",
    async (reply) => {
      const box = project(
        [{ id: "ask", engine: ["a", "b"], model: "big", map: { over: numbers(5), concurrency: 1 } }],
        {},
        ASK,
      );
      const { a, b } = await useEngines(box, { a: () => reply, b: () => "from b" });
      expect(await box.json("run", "w.md")).toMatchObject({
        output: Array(5).fill("from b"),
        usage: { units: 5 },
        steps: [{ engines: ["b"] }],
      });
      expect([a.requests.map(({ body }) => body.model), b.requests[0].body.model]).toEqual([["big"], "model-b"]);
    },
  );

  test("does not take a unit's own failure, and blocks when it is refused too", async () => {
    const box = project([{ id: "ask", engine: ["a", "b"] }], {}, ASK);
    const replies = [{ text: "Half", stop: "length" }, NO_CREDIT];
    const { b } = await useEngines(box, { a: ({ index }) => replies[index], b: () => NO_CREDIT });
    expect([(await box.json("run", "w.md")).error.code, b.requests.length]).toEqual(["CONTEXT_OVERFLOW", 0]);
    expect(await box.json("resume")).toMatchObject({ status: "blocked", error: { code: "AUTH" } });
  });

  test.each<Reply>([NO_CREDIT, FIVE_DAYS, { status: 429, error: "Slow down" }])(
    "that answers %j does not stop or hold up what the first engine alone completes",
    async (reply) => {
      const box = project([{ id: "ask", engine: ["a", "b"], map: { over: numbers(4), concurrency: 2 } }], {}, ASK);
      const down = { status: 500, error: "Down" };
      await useEngines(box, { a: ({ index }) => (index < 3 ? down : "from a"), b: () => reply });
      const running = box.start("run", "w.md", "--json");
      await until(() => running.stdout);
      expect((await running.done).json.output).toEqual(Array(4).fill("from a"));
    },
  );

  test("judges too, when it is in the default", async () => {
    const box = project(
      { defaults: { engine: ["a", "b"] }, steps: [step("build")] },
      {},
      "## build\n\n### gate\n\nBuilt.\n",
    );
    await useEngines(box, { a: () => NO_CREDIT, b: () => PASS });
    expect((await box.json("run", "w.md")).status).toBe("completed");
  });

  test("is adopted after a kill, though the first engine is back", async () => {
    const box = project([{ id: "ask", engine: ["a", "b"] }], {}, ASK);
    const slow = () => until(() => box.exists("go")).then(() => "from b");
    const { a, b } = await useEngines(box, { a: ({ index }) => (index === 0 ? FIVE_DAYS : "from a"), b: slow });
    const running = box.start("run", "w.md");
    await until(() => b.requests.length === 1);
    await running.kill("SIGKILL");
    box.write({ go: "" });
    expect(await box.json("resume")).toMatchObject({ output: "from b", steps: [{ engines: ["b"] }] });
    expect([a.requests.length, b.requests.length]).toEqual([1, 1]);
  });
});

describe("--engine", () => {
  const TWO = [[{ id: "first" }, { id: "ask", engine: "a" }], {}, `## first\n\nBegin.\n\n${ASK}`] as const;

  test.each(["resume", "rerun"])("on %s moves only the work that is left", async (command) => {
    const box = project(...TWO);
    const { b } = await useEngines(box, { a: ({ index }) => (index === 0 ? "from a" : NO_CREDIT), b: () => "from b" });
    expect((await box.json("run", "w.md")).status).toBe("blocked");
    expect((await box.json(command, "--engine", "c")).error.code).toBe("NO_ENGINE");
    const { steps } = await box.json(command, "--engine", "b");
    expect(steps).toMatchObject([{ output: "from a" }, { output: "from b", engines: ["b"] }]);
    expect(b.requests).toHaveLength(1);
  });

  test.each(["resume", "rerun"])("on %s holds for later reruns", async (command) => {
    const box = project(...TWO);
    const { a, b } = await useEngines(box, { a: ({ index }) => (index ? NO_CREDIT : "from a"), b: () => "from b" });
    await box.json("run", "w.md");
    await box.json(command, "--engine", "b");
    expect((await box.json("rerun")).usage.units).toBe(0);
    const again = await box.run("rerun", "--from", "ask", "--json");
    expect([again.json.output, again.stderr]).toEqual(["from b", expect.stringContaining('moved to the engine "b"')]);
    expect([a.requests.length, b.requests.length]).toEqual([2, 2]);
  });

  test("moves an agent's interrupted work to a model", async () => {
    const box = project([{ id: "ask" }], {}, ASK);
    await useEngines(box, { b: () => "from b" });
    const { engines } = JSON.parse(box.read("pawl.yaml"));
    useAgent(box, "say Working; touch began; sleep 600");
    const config = JSON.parse(box.read("pawl.yaml"));
    box.write({ "pawl.yaml": JSON.stringify({ ...config, engines: { ...config.engines, ...engines } }) });
    const running = box.start("run", "w.md");
    await until(() => box.exists("began"));
    await running.kill("SIGINT");
    expect(await box.json("resume", "--engine", "b")).toMatchObject({ output: "from b", usage: { units: 1 } });
  });
});

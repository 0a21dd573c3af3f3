// Random durable functions.
import {
  type Attempt,
  PauseError,
  type RunApi,
  type StepApi,
  type Workflow,
  WorkflowError,
} from "../../src/kernel/index.ts";
import { type Limited, playLimited, randomLimited } from "./limited.ts";
import type { Random } from "./random.ts";
import { playStreams } from "./streams.ts";
import { type Play, QUEUES, type Stage, type Workload } from "./workload.ts";

const TRIES = 3;
const SLOT_LIMITS = { narrow: 1, wide: 2 };

interface Work {
  ms: number;
  /** How many attempts fail. From `TRIES` on, the run stops and needs a resume. */
  failures: number;
  pauses: boolean;
  /** Whether it writes to its stream. */
  streams: boolean;
  slot?: keyof typeof SLOT_LIMITS;
  timeout?: number;
}

type Node = { id: string } & (
  | ({ kind: "step" | "caught" } & Work)
  | ({ kind: "map"; items: number; concurrency: number } & Work)
  | { kind: "sleep"; ms: number }
  | { kind: "signal"; timeout?: number }
  | { kind: "transaction" | "broadcast" }
  | { kind: "child"; queue?: string; tries: number; timeout?: number; parts: [Node] }
  /** The old code has the first part in this place, and the new code the second. */
  | { kind: "patch"; parts: [Node, Node] }
  | { kind: "sequence" | "all" | "race"; parts: Node[] }
);

export function randomFunction(random: Random): Workload {
  const nodes: Record<string, Node> = {};
  const maybe = <Value>(share: number, value: Value) => (random.chance(share) ? value : undefined);
  const ms = () => Math.floor(random.span(400));
  const work = (): Work => ({
    ms: ms(),
    failures: random.pick([0, 0, 0, 0, 0, 0, 1, 1, 2, TRIES]),
    pauses: random.chance(0.08),
    streams: random.chance(0.25),
    slot: maybe(0.3, random.pick(["narrow", "wide"])),
    timeout: maybe(0.1, 1000),
  });

  function shape(id: string, depth: number) {
    const inner = (index: number) => grow(`${id}.${index}`, depth + 1);
    if (random.chance([1, 0.6, 0.35, 0.15, 0][depth])) {
      const kind = random.pick(["sequence", "sequence", "all", "all", "race", "child", "child", "child", "patch"]);
      if (kind === "patch") return { kind, parts: [inner(0), inner(1)] };
      if (kind !== "child") return { kind, parts: random.list(2, 3, inner) };
      const queue = maybe(0.5, random.pick(QUEUES));
      return { kind, queue, tries: random.int(1, 2), timeout: maybe(0.15, 2000), parts: [inner(0)] };
    }
    const kind = random.pick(["step", "step", "step", "caught", "map", "sleep", "signal", "signal", "atomic"]);
    if (kind === "atomic") return { kind: random.pick(["transaction", "transaction", "broadcast"]) };
    if (kind === "sleep") return { kind, ms: ms() };
    if (kind === "signal") return { kind, timeout: maybe(0.3, ms()) };
    if (kind === "map") return { kind, items: random.int(0, 4), concurrency: random.int(1, 3), ...work() };
    return { kind, ...work(), ...(kind === "caught" && { failures: Number.POSITIVE_INFINITY }) };
  }

  function grow(id: string, depth: number): Node {
    nodes[id] = { id, ...shape(id, depth) } as Node;
    return nodes[id];
  }

  const source = grow("0", 0);
  const limited = random.chance(0.3) ? randomLimited(random) : undefined;
  for (const { input: id } of limited?.starts ?? [])
    nodes[id] = random.chance(0.7) ? { id, kind: "step", ...work() } : { id, kind: "sleep", ms: ms() };
  const isQueued = limited !== undefined || Object.values(nodes).some((node) => "queue" in node && node.queue);
  return {
    source: { ...source, limited },
    input: "0",
    isQueued,
    mayBroadcast: true,
    play: (stage) => play(nodes, limited, stage),
  };
}

function failAsPlanned(): never {
  throw new WorkflowError("As planned", { code: "PLANNED" });
}

function signalsIn(node: Node): string[] {
  if (node.kind === "signal") return [node.id];
  return "parts" in node && node.kind !== "child" ? node.parts.flatMap(signalsIn) : [];
}

/** What a workflow's body is given, and whether it is the code from after the change. */
interface Context {
  step: StepApi;
  run: RunApi;
  isNewCode: boolean;
}

function play(nodes: Record<string, Node>, limited: Limited | undefined, stage: Stage): Play {
  const { world, audit, database } = stage;
  const streams = playStreams(stage);
  const others = limited && playLimited(limited, stage);
  const changedAt = world.now + world.random.span(1500);
  const decisions = new Map<string, unknown>();
  const inSlots = new Set<{ slot?: string; isHeld(): boolean }>();

  /** What timing decides once must be the same on every replay. */
  function decide({ id }: Node, outcome: unknown): string {
    if (decisions.has(id) && decisions.get(id) !== outcome)
      world.fail("a replay takes the same way", `${id} gave ${decisions.get(id)}, and then ${outcome}`);
    decisions.set(id, outcome);
    return "decided";
  }

  async function perform(work: Work, at: Attempt, result: string): Promise<string> {
    const { ms, failures, pauses, slot } = work;
    const [run, name] = at.idempotencyKey.split("/");
    const { current } = world;
    const isOwner = audit.begins(run, name, at.attempt);
    const { epoch } = audit.runs.get(run) as any;
    const isHeld = () => isOwner && current.isAlive && !at.signal.aborted && audit.runs.get(run)?.epoch === epoch;
    const place = { slot, isHeld };
    inSlots.add(place);
    if (
      slot &&
      audit.isPunctual &&
      [...inSlots].filter((p) => p.slot === slot && p.isHeld()).length > SLOT_LIMITS[slot]
    )
      world.fail("a slot's limit holds", `${name} in ${run} is one too many in ${slot}`);
    const endStream = work.streams ? streams.begin(at) : undefined;
    if (ms > 0) await new Promise((done) => setTimeout(done, ms));
    endStream?.();
    inSlots.delete(place);
    if (pauses && at.attempt === 1) throw new PauseError("Not now", { duration: 80 });
    if (at.attempt <= failures) failAsPlanned();
    return result;
  }

  /** Names repeat on purpose: only a replay in the recorded order numbers them as before. */
  async function walk(context: Context, node: Node): Promise<unknown> {
    const { step, run, isNewCode } = context;
    const { id } = node;
    const optionsOf = ({ slot, timeout }: Work) => ({
      name: "work",
      key: id,
      timeout,
      retryPolicy: { maximumAttempts: TRIES, initialInterval: 30 },
      slot: slot && { name: slot, limit: SLOT_LIMITS[slot] },
    });
    switch (node.kind) {
      case "step":
        return step.run(optionsOf(node), (at) => perform(node, at, id));
      case "caught":
        return step.run(optionsOf(node), (at) => perform(node, at, id)).catch(() => "caught");
      case "map":
        return step.map({ ...optionsOf(node), concurrency: node.concurrency }, Array(node.items), (_item, at) =>
          perform(node, at, `${id}[${at.index}]`),
        );
      case "sleep":
        return step.sleep("nap", node.ms).then(() => "slept");
      case "signal": {
        const got = await step.waitForSignal({ name: "wait", signal: id, timeout: node.timeout });
        return node.timeout === undefined ? got?.data : decide(node, got?.data);
      }
      case "broadcast":
        return step.sendSignal({ signal: "unheard" });
      case "transaction":
        return step.transaction({ name: `effect ${id}`, retryPolicy: { initialInterval: 30 } }, async (connection) => {
          const text = `INSERT INTO effects VALUES ('effect ${id}')`;
          await (connection.query ? connection.query({ text }).catch(failAsPlanned) : connection.exec(text));
          return id;
        });
      case "child": {
        const { queue, timeout, tries, parts } = node;
        const retryPolicy = { maximumAttempts: tries, initialInterval: 30 };
        return step.runWorkflow(workflow, parts[0].id, { key: id, queue, timeout, retryPolicy });
      }
      case "patch": {
        const applies = isNewCode && run.patched(id);
        if (isNewCode) world.count(`patches asked for: ${applies}`);
        return walk(context, node.parts[Number(applies)]).then(() => "either");
      }
      case "all":
        return Promise.all(node.parts.map((part) => walk(context, part)));
      case "race":
        return decide(node, await Promise.race(node.parts.map((part) => walk(context, part).then(() => part.id))));
      case "sequence": {
        const results: unknown[] = [];
        for (const part of node.parts) results.push(await walk(context, part));
        return results;
      }
    }
  }

  const workflow: Workflow<string> = {
    name: "function",
    body: ({ input, step, run }) => walk({ step, run, isNewCode: world.now >= changedAt }, nodes[input]),
  };
  return {
    workflow: () => workflow,
    signalsOf: (input) => signalsIn(nodes[input]),
    payloadOf: (signal) => `for ${signal}`,
    // A transaction's attempt fails with its commit.
    stops: ["PLANNED", "TIMEOUT", "STORE_FAILED"],
    async accompany(user) {
      streams.follow(user);
      await others?.accompany(user);
    },
    finish() {
      streams.finish();
      others?.finish();
      const effects = database.query("SELECT key FROM effects WHERE key LIKE 'effect%'").map(({ key }) => key);
      const events = [...audit.runs.values()].flatMap(({ feed }) => feed);
      const recorded = events.filter(({ type, name }) => type === "step.completed" && name.startsWith("effect"));
      if (String(effects.sort()) !== String(recorded.map(({ name }) => name).sort()))
        world.fail("a transaction takes effect once", `The database holds ${effects}`);
    },
  };
}

// Random Markdown workflows, frozen by the real compiler.
import type { Machine } from "../../src/plan/compile/engines.ts";
import { readConfig } from "../../src/plan/config.ts";
import { type FrozenPlan, freeze } from "../../src/plan/freeze.ts";
import { Report } from "../../src/plan/report.ts";
import type { Resolver } from "../../src/plan/resolver.ts";
import type { Random } from "./random.ts";
import { QUEUES } from "./workload.ts";

/** How the stand-ins behave for one step. */
export interface Traits {
  ms: number;
  /** How many attempts of each unit fail, and why. */
  failures: number;
  reason: "non_zero_exit" | "llm_rate_limit" | "auth" | "unavailable";
  /** How the engine `shaky`, which always has a fallback, refuses this step. */
  refusal?: "llm_rate_limit" | "auth" | "unavailable";
  /** Every attempt fails, but for a map's first item, and `on_error` lets that pass. */
  isDoomed: boolean;
  /** How many tries its gate rejects, or how many rounds its loop needs. */
  rejections: number;
  /** Its result is an object, which says whether its loop is done. */
  saysDone?: boolean;
  hasCleanup?: boolean;
}

export interface RandomPlan extends FrozenPlan {
  files: Record<string, string>;
  /** By step. Ids are unique over all the files. */
  traits: Record<string, Traits>;
}

const REFUSALS = ["llm_rate_limit", "auth", "unavailable"];

const engine = { kind: "llm", endpoint: "http://127.0.0.1/", model: "m", prices: { input: 1, output: 1 } };
const agent = { kind: "agent", platform: "claude", prices: engine.prices };
const engines = { free: engine, narrow: { ...engine, concurrency: 2 }, shaky: engine, agent };
const settings = { engines, defaults: { engine: "free" } };
const config = readConfig([{ file: "pawl.yaml", path: "pawl.yaml", text: JSON.stringify(settings) }], new Report());

/** A prompt that waits for all the steps above it continues the conversation of the last prompt among them. */
function continueConversations(steps: any[]) {
  const prompts = steps.filter(({ engine, map }) => engine && !map);
  for (const [index, step] of prompts.entries()) if (!step.needs) step.conversation = prompts[index - 1]?.id;
}

export async function randomPlan(random: Random): Promise<RandomPlan> {
  const files: Record<string, string> = {};
  const traits: Record<string, Traits> = {};
  const maybe = <Value>(share: number, make: () => Value) => (random.chance(share) ? make() : undefined);
  const ms = () => Math.ceil(random.span(400));

  function newStep(given: Partial<Traits> = {}): string {
    const id = `s${Object.keys(traits).length}`;
    traits[id] = { ms: ms(), failures: 0, reason: "non_zero_exit", isDoomed: false, rejections: 0, ...given };
    return id;
  }

  function workOf(id: string, depth: number, sections: string[], readable: string[]): object {
    const kind = random.pick(depth < 2 ? ["run", "run", "prompt", "prompt", "child", "group"] : ["run", "prompt"]);
    const shape = random.pick(["single", "single", "single", "map", "map", "repeat"]);
    const check = random.pick([undefined, undefined, undefined, undefined, "run", "judge", "human"]);
    const isChild = kind === "child" || kind === "group";
    const saysDone = shape === "repeat" && !isChild && random.chance(0.4);
    const isGraph = shape === "map" && kind !== "child" && random.chance(0.35);
    const tries = random.int(1, 3);
    const isDoomed = !isChild && !saysDone && random.chance(0.08);
    const failures = random.pick([0, 0, 0, 0, 0, 1, 1, 2]);
    const reason = kind === "prompt" ? random.pick(["non_zero_exit", ...REFUSALS]) : "non_zero_exit";
    Object.assign(traits[id], {
      isDoomed,
      saysDone,
      failures,
      reason,
      refusal: random.pick([undefined, ...REFUSALS]),
      rejections: random.pick([0, 0, 1, 1, 2]),
    });
    if (kind === "prompt" || check === "judge")
      sections.push(`## ${id}\n\nWork.\n${check === "judge" ? "\n### gate\n\nIt is good.\n" : ""}`);
    const over = random.pick(["params.items", ["only"], ["x", "y"], ["u", "v", "w", "x", "y"]]);
    const queue = maybe(0.3, () => random.pick(QUEUES));
    return {
      ...(kind === "run" && { run: "work" }),
      ...(kind === "prompt" && {
        engine: random.pick(["free", "narrow", "agent", ["shaky", "free"], ["shaky", "agent"]]),
      }),
      ...(kind === "child" && { uses: writeFile(depth + 1), timeout: maybe(0.15, () => 3000) }),
      ...(kind === "child" && { with: { word: { from: shape === "map" ? "item" : "params.word" } } }),
      ...(kind === "group" && { steps: stepsOf(newIds(depth + 1), depth + 1, sections, readable) }),
      ...(shape === "map" && { map: { over, concurrency: random.int(1, 4), queue, ...(isGraph && graph()) } }),
      ...(saysDone && { unit: { output: { type: "object" } } }),
      ...(shape === "repeat" && { repeat: { until: saysDone ? { output: "done" } : "done", max: random.int(1, 2) } }),
      retry: maybe(0.4, () => ({ max: 1 })),
      on_error: isDoomed ? "continue" : undefined,
      gate: check && {
        max_loops: tries,
        escalate: kind === "prompt" && tries > 1 ? maybe(0.4, () => ({ engine: "agent" })) : undefined,
        each: shape === "map" ? random.chance(0.5) : undefined,
        run: check === "run" ? "check" : undefined,
        human: check === "human" || undefined,
      },
    };
  }

  /** An item may need any other, as long as that makes no cycle. The first needs none. */
  function graph(): object {
    const ids = ["a", "b", "c", "d"].slice(0, random.int(1, 4));
    const [first, ...rest] = ids.map((id, index) => ({
      id,
      needs: ids.slice(0, index).filter(() => random.chance(0.5)),
    }));
    return { over: [first, ...rest.toReversed()], id: "id", needs: "needs" };
  }

  const newIds = (depth: number) => random.list(depth === 0 ? 2 : 1, depth === 0 ? 5 : 2, () => newStep());

  /** `outside` is the steps above the group that these are in. */
  function stepsOf(ids: string[], depth: number, sections: string[], outside: string[]): object[] {
    const steps: object[] = ids.map((id, index) => {
      const above = ids.slice(0, index);
      const below = ids.slice(index + 1);
      const needs = maybe(0.4, () => above.filter(() => random.chance(0.4)));
      const kind = random.pick([
        "work",
        "work",
        "work",
        "work",
        "work",
        "work",
        "sleep",
        "signal",
        "route",
        "ask",
        "service",
      ]);
      const when = maybe(0.15, () => ({ input: "params.word", equals: random.pick(["x", "y"]) }));
      if (kind === "ask") return { id, needs, when, ask: "Which?" };
      if (kind === "service") {
        traits[id].hasCleanup = true;
        return { id, needs, when, run: "start", cleanup: "stop" };
      }
      if (kind === "sleep") return { id, needs, wait: `${ms()}ms` };
      if (kind === "signal") return { id, needs, wait: { signal: id, timeout: maybe(0.3, ms) } };
      if (kind === "route" && below.length > 1) {
        const branches = [{ match: random.pick(["x", "y"]), step: below[0] }];
        return { id, needs, route: { input: "params.word", when: branches, default: below[1] } };
      }
      const readable = [...outside, ...above];
      const inputs = readable.filter(() => random.chance(0.5)).map((each) => `steps.${each}.output`);
      return {
        id,
        needs,
        when,
        inputs: inputs.length > 0 ? inputs : undefined,
        ...workOf(id, depth, sections, readable),
      };
    });
    continueConversations(steps);
    if (random.chance(0.15)) steps.push({ id: newStep(), if: random.pick(["failed", "always"]), run: "report" });
    return steps;
  }

  function writeFile(depth: number): string {
    const sections: string[] = [];
    const ids = newIds(depth);
    const steps = stepsOf(ids, depth, sections, []);
    const limits = [{ max_units: random.int(1, 8) }, { max_tokens: random.int(1, 6) * 70 }, { max_cost_usd: 0.25 }];
    const head = {
      params: { word: { type: "string", default: "x" }, items: { type: "array", default: ["x", "y", "z"] } },
      budget: maybe(depth === 0 ? 0.4 : 0.15, () => random.pick(limits)),
      steps,
      outputs: Object.fromEntries(ids.map((id) => [id, { from: `steps.${id}.output` }])),
    };
    const path = `./${ids[0]}.md`;
    files[path] = `---\n${JSON.stringify(head)}\n---\n\n${sections.join("\n")}`;
    return path;
  }

  const root = writeFile(0);
  const find = (path: string) => ({ kind: "workflow", path, label: path }) as const;
  const resolver = { find, read: ({ path }) => files[path], isAdded: () => false, bundles: () => [] };
  const report = new Report();
  const machine: Machine = {
    config,
    isInstalled: () => true,
    digestOf: () => undefined,
    lackOfSandbox: () => undefined,
    projectInstructions: () => undefined,
  };
  const frozen = await freeze(find(root), files[root], resolver as unknown as Resolver, machine, report);
  report.throwErrors();
  return { ...(frozen as FrozenPlan), files, traits };
}

// Pairs of commands on a run in each state. `npm test` takes one pair for each state, and PAIRS=all takes them all.
import fc from "fast-check";
import { expect, test } from "vitest";
import { until } from "../support/pawl.ts";
import { startWorker } from "../workers/workers.ts";
import { runIn, STATES, type State } from "./states.ts";
import { expectNothingRaw } from "./support.ts";

/** What follows the run's id. */
const COMMANDS: Record<string, string[]> = {
  ...{ resume: [], cancel: [], signal: ["go"], rerun: [], gc: ["--older-than", "0", "--yes"] },
  ...{ approve: [], reject: ["-m", "again"], report: ["middle", "--result", "middle"], land: [] },
  ...{ status: [], logs: [], output: [], diff: [], questions: [], brief: [] },
};
const MOVE_ANY_RUN = ["resume", "cancel", "signal", "rerun", "gc"];

type Scene = Awaited<ReturnType<typeof runIn>>;
type Pair = [first: string, order: "then" | "with", second: string];

const moversOf = ({ movers = [] }: State) => [...MOVE_ANY_RUN, ...movers];

function pairsOf(movers: string[]): Pair[] {
  return movers.flatMap((first, index): Pair[] => [
    ...movers.map((second): Pair => [first, "then", second]),
    ...movers.slice(index).map((second): Pair => [first, "with", second]),
  ]);
}

/** Returns once the command has ended, or has begun to drive a run. */
async function give({ box, pawl, id, isQueued }: Scene, verb: string, isRacing: boolean) {
  // With no worker, a command that follows a queued run would never end.
  const flags = isQueued && ["resume", "rerun"].includes(verb) ? ["--detach"] : [];
  const argv = [verb, id, ...COMMANDS[verb], ...flags];
  // In one process, two commands would always take their turns in the same order.
  const command = isRacing ? box.start(...argv) : pawl(...argv);
  const hasEnded = command.done.then(() => true);
  await until(() => Promise.race([hasEnded, command.stderr.includes("w · ")]));
  return command;
}

/** Does as `status` says until the run has completed, and gives the commands that it took. */
async function follow(scene: Scene, id: string): Promise<{ output: unknown; followed: string[] }> {
  const { box, pawl } = scene;
  const followed: string[] = [];
  for (;;) {
    const run = await until(async () => {
      const { json } = await pawl("status", id, "--json").done;
      return (json.next || json.status === "completed") && json;
    });
    if (run.status === "completed") return { output: run.output, followed };
    expect(followed.push(run.next), `A dead end: ${followed.join("; ")}`).toBeLessThan(9);
    const [, verb, ...words] = run.next.replaceAll("'", "").split(" ");
    if (verb === "rerun") return follow(scene, (await pawl(verb, id, "--json").done).json.id);
    if (verb === "worker") await startWorker(box, ...words);
    else if (verb === "brief") expectNothingRaw(await pawl("report", id, ...COMMANDS.report).done);
    else expectNothingRaw(await pawl(verb, ...words, ...(run.queue ? ["--detach"] : [])).done);
    // Whoever drives it may take a moment to act on an answer.
    await until(async () => {
      const { json } = await pawl("status", id, "--json").done;
      return json.next !== run.next || (verb !== "signal" && json.updatedAt !== run.updatedAt);
    });
  }
}

/** Gives the pair, and between or beside them every command that cannot change the run. Gives all that they printed. */
async function play(scene: Scene, movers: string[], [first, order, second]: Pair) {
  const others = Object.keys(COMMANDS).filter((verb) => !movers.includes(verb));
  const given = scene.engine ? [scene.engine.done] : [];
  for (const verbs of order === "then" ? [[first], others, [second]] : [[first, second, ...others]]) {
    const round = verbs.map((verb) => give(scene, verb, order === "with" && movers.includes(verb)));
    for (const { done } of await Promise.all(round)) given.push(done);
  }
  scene.box.write({ "../home/go": "" });
  const results = await Promise.all(given);
  for (const result of results) {
    expectNothingRaw(result);
    // Whoever is refused gives the answer again.
    if (/^(Sent|You|Reported) /.test(result.stderr)) expect(result.code, result.stderr).not.toBe(2);
  }
  return results.map(({ stdout, stderr }) => stdout + stderr).join("");
}

const cases = Object.entries(STATES).flatMap(([name, state], seed) => {
  const all = pairsOf(moversOf(state));
  const one = fc.sample(fc.constantFrom(...all), { seed, numRuns: 1, unbiased: true });
  return (process.env.PAIRS === "all" ? all : one).map((pair) => [name, ...pair] as const);
});

test.each(cases)("%s: %s %s %s", async (name, ...pair) => {
  const state = STATES[name];
  const scene = await runIn(state);
  const { box, pawl, id } = scene;
  expect((await pawl("status", id, "--json").done).json.status).toBe(state.status);

  const said = await play(scene, moversOf(state), pair);
  expect(said).not.toMatch(/STORE_|SYSTEM_ERROR|cannot be shown/);
  for (const [, question] of said.matchAll(/You approved (\S+)/g))
    expect(said).not.toContain(`You rejected ${question}`);

  for (const run of (await pawl("list", "--json").done).json) {
    const { output, followed } = await follow(scene, run.id);
    expect(output).toBe("last");
    if (said.includes("Sent go")) expect(followed, "A signal was lost").not.toContain(`pawl signal ${id} go`);
  }
  const done = box.lines("../home/done");
  // A queued run had done nothing that its rerun could copy, and a run that was removed has nothing left.
  if (!scene.isQueued && !said.includes("Removed 1 run"))
    expect(done.filter((line) => line.endsWith("first"))).toHaveLength(1);
  // A rejection asks for the work again, and a cancel may end a unit that is just finishing.
  const excuses = pair.filter((verb) => verb === "reject" || verb === "cancel").length;
  expect(done.length - new Set(done).size, done.join("\n")).toBeLessThanOrEqual(excuses);
});

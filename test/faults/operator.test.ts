// Pairs of commands on a run in each state. `npm test` takes one pair for each state, and PAIRS=all takes them all.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Result, until } from "../support/pawl.ts";
import { startWorker } from "../workers/workers.ts";
import { runIn, STATES } from "./states.ts";
import { expectNothingRaw } from "./support.ts";

/** What follows the run's id. */
const COMMANDS: Record<string, string[]> = {
  ...{ resume: [], cancel: [], signal: ["go"], rerun: [], gc: ["--yes"] },
  ...{ approve: [], reject: ["-m", "again"], report: ["middle", "--result", "middle"], land: [] },
  ...{ status: [], logs: [], output: [], diff: [], questions: [], brief: [] },
};
const MOVE_ANY_RUN = ["resume", "cancel", "signal", "rerun", "gc"];

const EXPLORE = process.env.EXPLORE;
type Scene = Awaited<ReturnType<typeof runIn>>;
type Pair = [first: string, order: "then" | "with", second: string];

function pairsOf(movers: string[]): Pair[] {
  return movers.flatMap((first, index): Pair[] => [
    ...movers.map((second): Pair => [first, "then", second]),
    ...movers.slice(index).map((second): Pair => [first, "with", second]),
  ]);
}

/** Returns once the command has ended, or has begun to drive a run. */
async function give({ box, pawl, id }: Scene, verb: string, flags: string[], isRacing: boolean) {
  const argv = [verb, id, ...COMMANDS[verb], ...flags];
  // In one process, two commands would always take their turns in the same order.
  const command = isRacing ? box.start(...argv) : pawl(...argv);
  const hasEnded = command.done.then(() => true);
  await until(() => Promise.race([hasEnded, command.stderr.includes("w · ")]));
  return command;
}

/** Does as `status` says until the run has completed, and gives the commands that it took. */
async function follow({ box, pawl }: Scene, id: string) {
  const followed: string[] = [];
  for (;;) {
    const run = await until(async () => {
      const { json } = await pawl("status", id, "--json").done;
      return (json.next || json.status === "completed") && json;
    });
    if (run.status === "completed") return { output: run.output, followed };
    expect(followed.push(run.next), `A dead end: ${followed.join("; ")}`).toBeLessThan(9);
    const [, verb, ...words] = run.next.replaceAll("'", "").split(" ");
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

describe.each(Object.entries(STATES).map(([name, state], seed) => ({ name, state, seed })))(
  "a run that is $name",
  ({ state, seed }) => {
    const movers = [...MOVE_ANY_RUN, ...(state.movers ?? [])];
    const others = Object.keys(COMMANDS).filter((verb) => !movers.includes(verb));
    const all = pairsOf(movers);
    const pairs =
      process.env.PAIRS === "all" ? all : fc.sample(fc.constantFrom(...all), { seed, numRuns: 1, unbiased: true });

    test.each(pairs)("%s %s %s", async (first, order, second) => {
      const scene = await runIn(state);
      const { box, pawl, id } = scene;
      expect((await pawl("status", id, "--json").done).json.status).toBe(state.status);

      // With no worker, a command that follows a queued run would never end.
      const flagsOf = (verb: string) => (state.flags && ["resume", "rerun"].includes(verb) ? ["--detach"] : []);
      const rounds = order === "then" ? [[first], others, [second]] : [[first, second, ...others]];
      const given = [];
      for (const verbs of rounds)
        given.push(
          ...(await Promise.all(
            verbs.map((verb) => give(scene, verb, flagsOf(verb), order === "with" && movers.includes(verb))),
          )),
        );
      box.write({ "../home/go": "" });
      const results: Result[] = await Promise.all([...given, scene.engine ?? []].flat().map(({ done }) => done));
      for (const result of results) expectNothingRaw(result);
      const said = results.map(({ stdout, stderr }) => stdout + stderr).join("");
      expect(said).not.toMatch(/STORE_|SYSTEM_ERROR|cannot be shown/);
      if (EXPLORE)
        (await import("node:fs")).appendFileSync(
          "/tmp/faults/said",
          results
            .map(
              (r, i) =>
                `${state.status} ${rounds.flat()[i]} ${r.code} ${(r.stderr.match(/^[A-Z_]+:.*\n( {2}.*)?/m)?.[0] ?? r.stderr.trim().split("\n").at(-1)).replace(/[0-9a-f]{20}|\d+m?s/g, "_").replace("\n", " |")}\n`,
            )
            .join(""),
        );

      for (const { code, stderr } of results)
        if (/^(Sent|You \w+|Reported) /.test(stderr)) expect(code, stderr).not.toBe(2);
      const verdicts = Array.from(said.matchAll(/You (?:approved|rejected) (\S+)/g), ([, question]) => question);
      expect(new Set(verdicts).size, "Two verdicts on one question").toBe(
        new Set(said.match(/You (approved|rejected) \S+/g)).size,
      );

      const runs = (await pawl("list", "--json").done).json.map((run: any) => run.id);
      for (const run of runs) {
        const { output, followed } = await follow(scene, run);
        expect(output).toBe("last");
        if (run === id && said.includes("Sent go"))
          expect(followed, "A signal was lost").not.toContain(`pawl signal ${id} go`);
      }
      const done = box.lines("../home/done");
      // A queued run had done nothing that its rerun could copy.
      if (!state.flags) expect(done.filter((line) => line.endsWith("first"))).toHaveLength(1);
      // A rejection asks for the work again, and a cancel may end a unit that is just finishing.
      const excuses = [first, second].filter((verb) => verb === "reject" || verb === "cancel").length;
      expect(done.length - new Set(done).size, done.join("\n")).toBeLessThanOrEqual(excuses);
    });
  },
);

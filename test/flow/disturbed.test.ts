import fc from "fast-check";
import { expect, test } from "vitest";
import { Sandbox } from "../support/pawl.ts";
import { source } from "./project.ts";

// Each execution takes the next number. The file `fault.<number>` says what befalls it, and the engine's pid is in `engine`.
// Its result is a checksum of all that it was given, so a wrong or missing value anywhere changes the run's output.
const UNIT = `#!/bin/sh
number=1; until mkdir "taken.$number" 2> /dev/null; do number=$((number + 1)); done
fault=$(cat "fault.$number" 2> /dev/null)
if [ "$fault $1" = "fail work" ]; then exit 1; fi
if [ "$fault" = kill ]; then kill -9 "$(cat engine)" 2> /dev/null; fi
echo "$1 $PAWL_STEP_ID $PAWL_ITEM" >> done
{ echo "$PAWL_STEP_ID $PAWL_ITEM"; cat "$PAWL_CONTEXT"; } | cksum
`;

const run = "./unit work";
const secondTry = {
  max_loops: 2,
  run: `./unit check > /dev/null; grep -q again "$PAWL_CONTEXT" || { echo again; exit 1; }`,
};
const map = { over: ["x", "y", "z"], concurrency: 2 };
const KINDS = {
  command: { run },
  retried: { run, retry: { max: 1 } },
  map: { run, map },
  gated: { run, gate: secondTry },
  each: { run, map, gate: { ...secondTry, each: true } },
  loop: { run, repeat: { until: `grep -q '"output":"' "$PAWL_CONTEXT"`, max: 2 } },
  child: { uses: "./child.md" },
  children: { uses: "./child.md", map },
};
const CHILD = [
  { id: "one", run },
  { id: "two", run, inputs: ["steps.one.output"] },
];

const steps = fc.array(
  fc.record({ kind: fc.constantFrom(...Object.keys(KINDS)), reads: fc.nat(3), branches: fc.boolean() }),
  { minLength: 3, maxLength: 5 },
);
const faults = fc.dictionary(fc.integer({ min: 1, max: 12 }).map(String), fc.constantFrom("kill", "fail"), {
  minKeys: 2,
  maxKeys: 4,
});

function planOf(shapes: { kind: string; reads: number; branches: boolean }[]) {
  const steps = shapes.map(({ kind, reads, branches }, index) => ({
    id: `s${index}`,
    ...KINDS[kind as keyof typeof KINDS],
    inputs: reads < index ? [`steps.s${reads}.output`] : undefined,
    needs: branches ? [] : undefined,
  }));
  return { steps, outputs: Object.fromEntries(steps.map(({ id }) => [id, { from: `steps.${id}.output` }])) };
}

/** Runs the plan, and resumes it once for each fault at most. */
async function outcome(plan: object, faults: Record<string, string>) {
  const box = new Sandbox();
  try {
    box.write({ unit: UNIT, "w.md": source(plan), "child.md": source(CHILD) });
    for (const [number, fault] of Object.entries(faults)) box.write({ [`fault.${number}`]: fault });
    const drive = (command: string) =>
      box.sh(`echo $$ > engine.new; mv engine.new engine; exec pawl ${command} --json`);
    let last = await drive("run w.md");
    let resumes = 0;
    for (; last.code !== 0 && resumes < Object.keys(faults).length; resumes++) last = await drive("resume");
    return { output: last.json.output, done: box.lines("done").sort(), resumes };
  } finally {
    await box.dispose();
  }
}

test("a plan that is killed or fails anywhere resumes to the undisturbed output, and no unit succeeds twice", async () => {
  let resumes = 0;
  const property = fc.asyncProperty(steps, faults, async (shapes, faults) => {
    const [calm, disturbed] = await Promise.all([outcome(planOf(shapes), {}), outcome(planOf(shapes), faults)]);
    expect(calm.output).not.toBeNull();
    expect(disturbed.output).toEqual(calm.output);
    expect(disturbed.done).toEqual(calm.done);
    resumes += disturbed.resumes;
  });
  await fc.assert(property, { seed: 1, numRuns: 12, endOnFailure: true });
  expect(resumes).toBeGreaterThan(12);
});

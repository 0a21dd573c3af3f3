import assert from "node:assert/strict";

export const range = (length) => Array.from({ length }, (_, index) => index);

/** A check that `pawl run` printed this output, and stored a completed run of this many units. */
export function completed(scratch, units, output) {
  return (stdout, stderr) => {
    assert.deepEqual(JSON.parse(stdout || "null"), output);
    const run = scratch.latestRun();
    assert.ok(stderr.includes(run.id), "The latest run is another one");
    assert.deepEqual([run.status, run.usage.units, run.output], ["completed", units, output]);
    return { commits: scratch.commitsOf(run.id) / units };
  };
}

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../../checks.mjs";
import { medianOf, timed } from "../project.mjs";
import { parked } from "../workflows.mjs";

export const noun = "parked runs";
export const sizes = { SQLite: 10_000, PostgreSQL: 10_000 };

const IDLE_SECONDS = 2;
const WOKEN_ALONE = 9;

export default async function* parkedRuns(project, size) {
  const first = await project.worker(100);
  const pawl = await project.api();
  const handles = await Promise.all(range(size).map((index) => pawl.start(parked, index)));
  for (const handle of handles) while ((await handle.status()) !== "waiting") await sleep(20);
  // A new worker has nothing of them in its memory.
  await first.stop();
  const worker = await project.worker(100);
  await sleep(500);

  const { cpuMs, peakMb } = await timed([worker], () => sleep(IDLE_SECONDS * 1000));
  yield ["An idle worker's CPU time in a second", { ms: cpuMs / IDLE_SECONDS, peakMb }];
  const ends = async (index) => assert.equal(await handles[index].result(), index + 1);
  const wake = (index) => timed([worker], () => handles[index].signal("go", 1).then(() => ends(index)));
  yield ["API: wake one", await medianOf(WOKEN_ALONE, wake)];
  const wakeAll = async () => {
    assert.equal((await pawl.sendSignal({ signal: "go", data: 1 })).workflowRunIds.length, size - WOKEN_ALONE);
    await Promise.all(range(size).map(ends));
  };
  yield ["API: wake all", await timed([worker], wakeAll), size - WOKEN_ALONE];
}

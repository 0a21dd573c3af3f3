import assert from "node:assert/strict";
import { range } from "../../checks.mjs";
import { timed } from "../project.mjs";
import { large } from "../workflows.mjs";

export const noun = "results of 1 MB";
export const sizes = { SQLite: 150, PostgreSQL: 150 };

const BYTES = 1_000_000;

export default async function* results(project, size) {
  const texts = range(size).map((index) => String(index).padStart(BYTES, "0"));
  const printedAll = (stdout) => assert.ok(stdout === `${JSON.stringify(texts)}\n`, "The output is another");
  const file = project.workflow("large.md", {
    steps: [{ id: "each", map: { over: range(size) }, run: `printf %0${BYTES}d "$PAWL_ITEM"` }],
  });
  yield ["`run` a map of them", await project.cli(["run", file], printedAll), size];
  yield ["`status`", await project.look(["status"], (stdout) => assert.ok(stdout.includes(`${size}/${size}`)))];
  yield [
    "MCP `status`",
    await project.mcpStatus(undefined, (run) => assert.match(run.outputLeftOut, /pawl output/)),
    size,
  ];
  yield ["`output`", await project.cli(["output"], printedAll), size];
  yield ["`rerun`", await project.cli(["rerun"], printedAll), size];

  const [pawl, worker] = [await project.api(), await project.worker(1)];
  const run = async () =>
    assert.equal(await (await pawl.start(large, { count: size, bytes: BYTES })).result(), size * BYTES);
  yield ["API: a chain of them", await timed([worker], run), size];
}

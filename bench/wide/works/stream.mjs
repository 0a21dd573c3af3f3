import assert from "node:assert/strict";
import { timed } from "../project.mjs";
import { counting } from "../workflows.mjs";

export const noun = "chunks of a stream";
export const sizes = { SQLite: 100_000, PostgreSQL: 100_000 };

export default async function* stream(project, size) {
  const [worker, pawl] = [await project.worker(1), await project.api()];
  const writeAndRead = async () => {
    let next = 0;
    for await (const { value } of (await pawl.start(counting, size)).stream("count")) assert.equal(value, next++);
    assert.equal(next, size);
  };
  yield ["API: write them, and read them in another process", await timed([worker], writeAndRead), size];
}

// A step's stream is a numbered list of chunks. It has a table of its own, so that no replay or view of the run reads it.
import { crc32 } from "node:zlib";
import { type Operation, query } from "./operation.ts";
import { type ChunkRow, damaged } from "./rows.ts";
import { type Transaction, topicOf } from "./transaction.ts";

/** A chunk as it is read. */
export interface StoredChunk {
  offset: number;
  /** The chunk in its serialized form. */
  value: string;
  restarted: boolean;
}

interface NewChunk {
  run: string;
  step: string;
  value: string;
  /** Whether this is the attempt's first chunk. */
  isFirst: boolean;
  /** How many chunks were stored before this transaction, if the writer knows. */
  stored: number | undefined;
}

function checksumOf({ number, restarts, value }: Omit<ChunkRow, "checksum">): number {
  return crc32(`${number} ${restarts} ${value}`);
}

/**
 * Appends a chunk and returns its offset. The caller must hold the run's lease, so no other writer takes that offset.
 */
export function* appendChunk(tx: Transaction, { run, step, value, isFirst, stored }: NewChunk): Operation<number> {
  const stream = `${run} ${step}`;
  const number = tx.streamEnds.get(stream) ?? stored ?? (yield* countChunks(run, step));
  tx.streamEnds.set(stream, number + 1);
  const row = { run, step, number, restarts: isFirst && number > 0 ? 1 : 0, value };
  tx.chunks.push({ ...row, checksum: checksumOf(row) });
  tx.topics.add(topicOf("run", run));
  return number;
}

function* countChunks(run: string, step: string): Operation<number> {
  const sql = "SELECT number FROM pawl_chunks WHERE run = $1 AND step = $2 ORDER BY number DESC LIMIT 1";
  const [last] = yield* query<{ number: number }>(sql, run, step);
  return last ? last.number + 1 : 0;
}

export function* readChunks(run: string, step: string, offset: number, limit: number): Operation<StoredChunk[]> {
  const sql = "SELECT * FROM pawl_chunks WHERE run = $1 AND step = $2 AND number >= $3 ORDER BY number LIMIT $4";
  return (yield* query<ChunkRow>(sql, run, step, offset, limit)).map((row, index) => {
    if (row.number !== offset + index || row.checksum !== checksumOf(row))
      throw damaged(run, `chunk ${offset + index} of its step ${step} is missing or changed`);
    return { offset: row.number, value: row.value, restarted: row.restarts === 1 };
  });
}

/**
 * Whether this range of events leaves the step with a result. A failure that a resume follows may have been reopened.
 */
export function* endsStep(run: string, step: string, after: number, upTo: number): Operation<boolean> {
  const rows = yield* query<{ type: string }>(
    `SELECT type FROM pawl_events WHERE run = $1 AND seq > $3 AND seq <= $4
     AND (name = $2 AND type IN ('step.completed', 'step.failed') OR type = 'run.resumed') ORDER BY seq`,
    ...[run, step, after, upTo],
  );
  return rows.some(({ type }) => type === "step.completed") || rows.at(-1)?.type === "step.failed";
}

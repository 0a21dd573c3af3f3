// What SAVE and APPEND of src/kernel/store/postgres/save.ts do, in statements that SQLite has. It must change with them.
import type { Database } from "./database.ts";

const NULL_VIOLATION = "23502";

export function serverError(code: string): Error {
  return Object.assign(new Error(`SQLSTATE ${code}`), { severity: "ERROR", code });
}

export function imitateSave(
  database: Database,
  text: string,
  values: any[],
  { now, hints }: { now: number; hints: string[] },
): unknown[] | Error {
  const revisionOf = (id: string) => database.query("SELECT revision FROM pawl_runs WHERE id = $1", id)[0]?.revision;

  function put(table: string, row: Record<string, any>, key?: string): unknown[] {
    const columns = Object.keys(row);
    const update = key
      ? `ON CONFLICT (${key}) DO UPDATE SET ${columns.map((each) => `${each} = excluded.${each}`)}`
      : "";
    const marks = columns.map((_column, index) => `$${index + 1}`);
    return database.query(`INSERT INTO ${table} (${columns}) VALUES (${marks}) ${update}`, ...Object.values(row));
  }

  function leaveReceipt(writer: string, number: number, at: number): boolean {
    const [last] = database.query("SELECT number FROM pawl_receipts WHERE writer = $1", writer);
    if (last?.number >= number) return false;
    put("pawl_receipts", { writer, number, at }, "writer");
    return true;
  }

  if (text.startsWith("WITH run AS")) {
    const [run, revision, seq, at, usage, writer, number, type, name, data, value, checksum] = values;
    if (revisionOf(run) !== revision) return [];
    if (!leaveReceipt(writer, number, at)) return serverError(NULL_VIOLATION);
    const update = "UPDATE pawl_runs SET revision = revision + 1, seq = $2, updated_at = $3, usage = $4 WHERE id = $1";
    database.query(update, run, seq, at, usage);
    put("pawl_events", { run, seq, at, type, name, data, value, checksum });
    return [{ now }];
  }

  const [ids, revisions, runs, events, blobs, writer, number, at, notifications, uses] = values;
  if (ids.reduce((sum, id) => sum + revisionOf(id), 0) !== revisions || !leaveReceipt(writer, number, at)) return [];
  for (const run of JSON.parse(runs)) {
    if (run.revision !== (revisionOf(run.id) ?? 0) + 1) return serverError(NULL_VIOLATION);
    put("pawl_runs", run, "id");
  }
  for (const event of JSON.parse(events)) put("pawl_events", event);
  for (const blob of JSON.parse(blobs)) put("pawl_blobs", blob, "hash");
  for (const use of JSON.parse(uses)) put("pawl_uses", use, "run, hash");
  hints.push(...notifications);
  return [{ now }];
}

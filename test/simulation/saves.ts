// Runs the one statement with which src/kernel/store/postgres/save.ts saves a commit. SQLite cannot write in a WITH
// clause, so each part is respelt and run by itself. The conditions on revisions and receipts are those of the real text.
import type { Database } from "./database.ts";

export function serverError(code: string): Error {
  return Object.assign(new Error(`SQLSTATE ${code}`), { severity: "ERROR", code });
}

export function isSave(text: string): boolean {
  return text.startsWith("WITH fresh AS (");
}

interface Save {
  fresh: string;
  parts: string[];
  /** The index of the value that lists its notifications. */
  hints: number;
}

const saves = new Map<string, Save>();

function respell(database: Database, text: string): Save {
  const rowsOf = (_all: string, table: string, mark: string): string => {
    const columns = database.query("SELECT name FROM pragma_table_info($1)", table);
    return `(SELECT ${columns.map(({ name }) => `list.value ->> '${name}' AS "${name}"`)} FROM json_each(${mark}) AS list)`;
  };
  const [, clauses, result] = /^WITH fresh AS \((.*)\) SELECT (floor.*)$/s.exec(text) as string[];
  const [fresh, ...parts] = clauses
    .replaceAll(/json_populate_recordset\(NULL::(\w+), (\$\d+)\)/g, rowsOf)
    .replaceAll(/\(SELECT (\$\d+)::text\[\]\)(::text\[\])?/g, "$1")
    .replace(/SELECT FROM unnest\((\$\d+)\).*? AS locked/s, "SELECT count(*) FROM pawl_runs WHERE id = ANY($1)")
    .replaceAll(/ FROM fresh/g, " WHERE $fresh")
    .replaceAll("EXISTS (TABLE fresh)", "$fresh")
    .split(/\),part\d+ AS \(/);
  return { fresh: fresh === "SELECT" ? "SELECT 1" : fresh, parts, hints: Number(/\$(\d+)/.exec(result)?.[1]) - 1 };
}

/** False when a run was stale. What it would notify of is added to `hints`. */
export function runSave(database: Database, text: string, values: any[], hints: string[]): boolean | Error {
  const save = saves.get(text) ?? respell(database, text);
  saves.set(text, save);
  try {
    const isFresh = database.query(save.fresh, ...values).length > 0;
    for (const part of save.parts) database.query(part.replace("$fresh", String(isFresh)), ...values);
    if (isFresh) hints.push(...(values[save.hints] ?? []));
    return isFresh;
  } catch (error: any) {
    if (error.message.startsWith("NOT NULL")) return serverError("23502");
    if (error.message.startsWith("UNIQUE")) return serverError("23505");
    throw new Error(`test/simulation/saves.ts cannot respell this statement (${error.message}): ${text}`);
  }
}

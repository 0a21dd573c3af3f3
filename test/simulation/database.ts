// The one database that all simulated processes share: real SQLite, in memory, with a say in the fate of each commit.
import { systemClock } from "../../src/base/clock.ts";
import { openSqlite, type SqliteDatabase } from "../../src/base/sqlite.ts";
import type { Value } from "../../src/kernel/state/operation.ts";
import { SqliteDriver } from "../../src/kernel/store/sqlite/driver.ts";
import type { Process } from "./world.ts";

export interface RunRow {
  id: string;
  parent: string | null;
  queue: string | null;
  status: string;
  owner: string | null;
  epoch: number;
  dueAt: number | null;
}

export interface EventRow {
  run: string;
  seq: number;
  at: number;
  type: string;
  name: string;
  data: any;
}

export interface ChunkRow {
  run: string;
  step: string;
  number: number;
  restarts: number;
  value: string;
}

/** What one commit wrote. */
export interface Written {
  runs: RunRow[];
  events: EventRow[];
  chunks: ChunkRow[];
}

/** The writer is given an error in each case. The commit never happens, has happened, or is still on its way. */
export type Fate = "lost" | "unanswered" | "late";

const sqlite: any = openSqlite(":memory:");
const changes = sqlite.prepare("SELECT changes() AS changes");
const statements = new Map<string, any>();
/** The answers to queries since the last write. Most queries are polls, and are asked again and again. */
const answers = new Map<string, unknown[]>();
let written: Written | undefined;
let isOpen = false;
let lastError: unknown;

/** Preparing costs more than running, so all processes of all seeds share the statements. */
function execute(sql: string, values: unknown[] = []): any[] {
  const statement = statements.get(sql) ?? sqlite.prepare(sql);
  statements.set(sql, statement);
  if (!/^(SELECT|WITH)/.test(sql)) {
    if (/^(BEGIN|COMMIT|ROLLBACK)/.test(sql)) isOpen = sql.startsWith("BEGIN");
    else written ??= { runs: [], events: [], chunks: [] };
    if (written) answers.clear();
    return statement.all(...values);
  }
  const key = sql + JSON.stringify(values);
  const rows = answers.get(key) ?? statement.all(...values);
  answers.set(key, rows);
  return [...rows];
}

function handleOver(run: typeof execute): SqliteDatabase {
  return {
    get isTransaction() {
      return isOpen;
    },
    exec: run,
    prepare: (sql) => ({ all: (...values) => run(sql, values), run: (...values) => run(sql, values) && changes.get() }),
    close() {},
  };
}

// It makes the tables, and turns PostgreSQL's spelling into SQLite's.
const driver = new SqliteDriver(
  handleOver((sql, values) => {
    try {
      return execute(sql, values);
    } catch (error) {
      lastError = error;
      throw error;
    }
  }),
  { prefix: "pawl_", clock: systemClock },
);

// What is checked comes from triggers, and so from what was really stored, by whichever statement.
sqlite.function("saw_run", (id, parent, queue, status, owner, epoch, dueAt) =>
  written?.runs.push({ id, parent, queue, status, owner, epoch, dueAt }),
);
sqlite.function("saw_event", (run, seq, at, type, name, data) =>
  written?.events.push({ run, seq, at, type, name, data: JSON.parse(data) ?? {} }),
);
sqlite.function("saw_chunk", (run, step, number, restarts, value) =>
  written?.chunks.push({ run, step, number, restarts, value }),
);
const SAW_RUN = "SELECT saw_run(new.id, new.parent, new.queue, new.status, new.owner, new.epoch, new.due_at)";
sqlite.exec(`
  CREATE TABLE effects (key TEXT);
  CREATE TEMP TRIGGER made AFTER INSERT ON pawl_runs BEGIN ${SAW_RUN}; END;
  CREATE TEMP TRIGGER changed AFTER UPDATE ON pawl_runs BEGIN ${SAW_RUN}; END;
  CREATE TEMP TRIGGER streamed AFTER INSERT ON pawl_chunks
  BEGIN SELECT saw_chunk(new.run, new.step, new.number, new.restarts, new.value); END;
  CREATE TEMP TRIGGER appended AFTER INSERT ON pawl_events
  BEGIN SELECT saw_event(new.run, new.seq, new.at, new.type, new.name, new.data); END`);
const TABLES = execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'pawl_migrations'");

export class Database {
  fateOf: (writer: Process) => Fate | undefined = () => undefined;
  onCommit: (writer: Process, written: Written) => void = () => {};

  #commits = 0;

  /** It starts empty. */
  constructor() {
    this.rollBack();
    for (const { name } of TABLES) execute(`DELETE FROM ${name}`);
    written = undefined;
  }

  /** Runs a statement as the kernel spells it. The driver does that at once, though it answers with a promise. */
  query(sql: string, ...values: Value[]): any[] {
    let rows: unknown[] | undefined;
    function* ask() {
      rows = yield { sql, values };
    }
    driver.read(ask()).catch(() => {});
    if (rows) return rows;
    throw lastError;
  }

  begin(): void {
    execute("BEGIN");
  }

  /** What is to befall the open transaction. Nothing befalls one that only read. */
  fate(writer: Process): Fate | undefined {
    return written && this.fateOf(writer);
  }

  commit(writer: Process): void {
    execute("COMMIT");
    const stored = written;
    written = undefined;
    if (!stored) return;
    this.#commits++;
    this.onCommit(writer, stored);
  }

  rollBack(): void {
    if (isOpen) execute("ROLLBACK");
    written = undefined;
  }

  /** What a process gives its kernel as a SQLite handle. */
  handleFor(process: Process): SqliteDatabase {
    let ownCommits = 0;
    return handleOver((sql, values) => {
      // Promises that had settled as it died still run, and must leave no mark.
      if (!process.isAlive) throw new Error("The process is gone");
      if (sql === "PRAGMA data_version") return [{ data_version: this.#commits - ownCommits }];
      if (sql === "ROLLBACK") this.rollBack();
      else if (sql !== "COMMIT") return execute(sql, values);
      else {
        const fate = this.fate(process);
        if (fate === "lost") this.rollBack();
        if (written) ownCommits++;
        if (isOpen) this.commit(process);
        if (fate) throw new Error("disk I/O error");
      }
      return [];
    });
  }
}

// The journal records what has happened in one workspace of one run. It is stored beside the checkpoints, on the
// machine that has the files.
import type { Database } from "./database.ts";

/** A state of the workspace on disk. A mark is added each time that the workspace is found to have changed. */
export interface Mark {
  type: "mark";
  /** `land` means `pawl land`, which a run treats as an outside change. `restore` means a rerun restoring files. */
  cause: "start" | "work" | "outside" | "land" | "restore" | "rewind" | "undo";
  checkpoint: string;
  /** For `work`, the span that was in progress. */
  span?: string;
  /** For a write by Pawl, the checkpoint from just before it, including any ignored file that the write replaced. */
  before?: string;
}

/** Work between two checkpoints: one unit or check, or several that shared the folder. */
export interface Span {
  type: "span";
  name: string;
  /** The steps that it belongs to, each as its path from the top of the workspace. */
  steps: string[];
  before: string;
  /** The checkpoint that the work has reached so far. */
  after?: string;
  /** How many of the outside changes `before` and `after` each include. */
  merged: [before: number, after: number];
  /** A hash of the definitions and inputs of a shared span. */
  key?: string;
  /** A file changed at some point during the span, even if it was changed back. */
  isChanged?: true;
  /** The span has ended. `isSound` says whether everything in it succeeded. */
  isClosed?: true;
  isSound?: boolean;
  /** The span belongs to an `if` step, which ran because the run had failed or had reached its end. */
  handles?: "failure" | "end";
  isLanding?: true;
  /** The earlier run whose result and files were reused. */
  reusedFrom?: string;
}

/** A person has approved the changes from one checkpoint to another. */
export interface Approval {
  /** The unit's path in the tree of runs. */
  name: string;
  /** The step that the unit belongs to, and that step's ancestors. */
  steps: string[];
  question?: string;
  from: string;
  to: string;
  /** How many marks the journal had at the time of approval. */
  marks: number;
}

export interface State {
  type: "state";
  /** The checkpoint that the run has reached, while it is not yet on disk. */
  pending?: string;
  /** How many of the outside changes `pending` includes. */
  merged: number;
  /** The span whose work may have written since the last mark. */
  working?: string;
  /** The work of `working` continues without this process, in the driver or on a queue. */
  isHandedOut?: boolean;
  /** Maps a commit to the earlier HEAD that it counts as, such as when the user commits during a run. */
  aliases: Record<string, string>;
  /** How many spans there were when the user accepted the folder as it was. */
  vouchedSpans?: number;
  approvals?: Approval[];
  /** How many times a person has been asked to confirm a stale approval. */
  confirmations?: number;
  /** For a worktree, the commit that its `work` ref points to. */
  commit?: string;
}

type Item = Mark | Span | State;

const PUT = `INSERT INTO journal (run, workspace, name, data) VALUES (?, ?, ?, ?)
  ON CONFLICT (run, workspace, name) DO UPDATE SET data = excluded.data`;

/** Returns the names of the workspaces in which a run has worked. */
export function workspacesOfRun(database: Database, run: string): string[] {
  const sql = "SELECT DISTINCT workspace FROM journal WHERE run = ?";
  return database.query<{ workspace: string }>(sql, run).map(({ workspace }) => workspace);
}

/** Returns the runs whose folders a rewind or a rerun has restored, latest first. */
export function runsByLatestRestore(database: Database): string[] {
  const sql = `SELECT run FROM journal WHERE workspace = '' AND name IS NULL AND data ->> 'cause' IN ('rewind', 'restore')
    GROUP BY run ORDER BY max(seq) DESC`;
  return database.query<{ run: string }>(sql).map(({ run }) => run);
}

export class Journal {
  readonly run: string;
  readonly workspace: string;
  /** The marks, oldest first. */
  marks: Mark[] = [];
  spans = new Map<string, Span>();
  state: State = { type: "state", merged: 0, aliases: {} };
  readonly #database: Database | undefined;

  /** `workspace` is empty for the run's own folder. Without a database, the journal is only in memory. */
  constructor(database: Database | undefined, run: string, workspace = "") {
    this.#database = database;
    this.run = run;
    this.workspace = workspace;
    this.reload();
  }

  reload(): void {
    if (!this.#database) return;
    const sql = "SELECT data FROM journal WHERE run = ? AND workspace = ? ORDER BY seq";
    const rows = this.#database.query<{ data: string }>(sql, this.run, this.workspace);
    [this.marks, this.spans] = [[], new Map()];
    for (const { data } of rows) this.#apply(JSON.parse(data));
  }

  /** Adds marks, and adds or replaces spans and the state, all in one commit. */
  put(...items: Item[]): void {
    const database = this.#database;
    database?.transaction(() => {
      for (const item of items) {
        const name = item.type === "mark" ? null : item.type === "span" ? `span ${item.name}` : "state";
        database.query(PUT, this.run, this.workspace, name, JSON.stringify(item));
      }
    });
    for (const item of items) this.#apply(item);
  }

  #apply(item: Item): void {
    if (item.type === "mark") this.marks.push(item);
    else if (item.type === "span") this.spans.set(item.name, item);
    else this.state = item;
  }
}

// What has happened in one workspace of one run. It is kept beside the checkpoints, on the machine that has the files.
import type { Database } from "./database.ts";

/** The workspace as it was found on the disk, each time that it had changed. */
export interface Mark {
  type: "mark";
  /** `land` is the command, which to a run is an outside change. `restore` is a rerun's. */
  cause: "start" | "work" | "outside" | "land" | "restore" | "rewind" | "undo";
  checkpoint: string;
  /** For `work`: the span that was going. */
  span?: string;
  /** For a write of Pawl's: the folder just before, with any ignored file that the write replaced. */
  before?: string;
}

/** Work between two checkpoints: one unit or check, or several that shared the folder. */
export interface Span {
  type: "span";
  name: string;
  /** The steps that it belongs to, each as its path from the top of the workspace. */
  steps: string[];
  before: string;
  /** Where its work has left the files so far. */
  after?: string;
  /** How many of the outside changes each of the two holds. */
  merged: [before: number, after: number];
  /** Of the definitions and inputs of a shared span. */
  key?: string;
  /** A file differed at some point in it. */
  isChanged?: true;
  /** A shared span has come to its end, and `isSound` says that nothing in it failed. */
  isClosed?: true;
  isSound?: boolean;
  /** It belongs to an `if` step, which ran because the run had failed or because it had come to its end. */
  handles?: "failure" | "end";
  isLanding?: true;
  /** The earlier run whose result and files were taken instead. */
  reusedFrom?: string;
}

/** A person has approved the changes from one checkpoint to another. */
export interface Approval {
  /** The unit's path in the tree of runs. */
  name: string;
  /** The step that it belongs to, and those above that. */
  steps: string[];
  question?: string;
  from: string;
  to: string;
  /** How many marks there were then. */
  marks: number;
}

export interface State {
  type: "state";
  /** The files that the run has come to, while they are not on the disk. */
  pending?: string;
  /** How many of the outside changes those files hold. */
  merged: number;
  /** The span whose work may have written since the last mark. */
  working?: string;
  /** That work goes on without this process, in the driver or on a queue. */
  isHandedOut?: boolean;
  /** Commits that stand for the earlier HEAD that they replaced, as one of the user's does. */
  aliases: Record<string, string>;
  /** How many spans there were when the user vouched for the folder as it was. */
  vouchedSpans?: number;
  approvals?: Approval[];
  /** How many times a person has been asked again about one of those. */
  confirmations?: number;
  /** Of a worktree: the commit that its `work` ref was given. */
  commit?: string;
}

type Item = Mark | Span | State;

const PUT = `INSERT INTO journal (run, workspace, name, data) VALUES (?, ?, ?, ?)
  ON CONFLICT (run, workspace, name) DO UPDATE SET data = excluded.data`;

/** The names of the workspaces in which a run has worked. */
export function workspacesOfRun(database: Database, run: string): string[] {
  const sql = "SELECT DISTINCT workspace FROM journal WHERE run = ?";
  return database.query<{ workspace: string }>(sql, run).map(({ workspace }) => workspace);
}

/** The runs whose folders a rewind or a rerun has put back, latest first. */
export function runsByLatestRestore(database: Database): string[] {
  const sql = `SELECT run FROM journal WHERE workspace = '' AND name IS NULL AND data ->> 'cause' IN ('rewind', 'restore')
    GROUP BY run ORDER BY max(seq) DESC`;
  return database.query<{ run: string }>(sql).map(({ run }) => run);
}

export class Journal {
  readonly run: string;
  readonly workspace: string;
  /** Oldest first. */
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
    for (const { data } of rows) this.#take(JSON.parse(data));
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
    for (const item of items) this.#take(item);
  }

  #take(item: Item): void {
    if (item.type === "mark") this.marks.push(item);
    else if (item.type === "span") this.spans.set(item.name, item);
    else this.state = item;
  }
}

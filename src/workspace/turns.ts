// Runs take turns in a folder. A turn outlives its process for as long as one of the run's units does.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { identify, isAlive, type ProcessId } from "../base/process.ts";
import { SPOOL_SUFFIX } from "../process/files.ts";
import { readStart } from "../process/stop.ts";
import type { WorkspaceServices } from "./services.ts";

interface Holder {
  process?: ProcessId;
  /** The run's work continues in the driver or on a queue, so no local process shows that it is active. */
  isHandedOut?: boolean;
}

function spoolsIn(runFolders: string[]): string[] {
  return runFolders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      readdirSync(folder).flatMap((name) => (name.endsWith(SPOOL_SUFFIX) ? join(folder, name) : [])),
    );
}

/** Returns when the last process of these runs ended: Infinity if one is alive, or undefined if no end was recorded. */
export async function unitsEndedAt(runFolders: string[]): Promise<number | undefined> {
  let [latest, isKnown] = [0, true];
  for (const spool of spoolsIn(runFolders)) {
    const reader = await readStart(spool);
    if (reader.process && isAlive(reader.process)) return Number.POSITIVE_INFINITY;
    reader.catchUp();
    isKnown &&= reader.ending !== undefined;
    latest = Math.max(latest, statSync(spool).mtimeMs);
  }
  return isKnown && latest > 0 ? latest : undefined;
}

/** Ends every turn of a run that will not continue. */
export function endTurns({ store }: Pick<WorkspaceServices, "store">, run: string): void {
  store.database.query("DELETE FROM turns WHERE run = ?", run);
}

export class Turn {
  /** Whether the run already had the turn when this process took it, left over from a process that has exited. */
  wasAlreadyHeld = false;
  readonly #services: WorkspaceServices;
  readonly #key: string;
  readonly #run: string;
  readonly #startedBy: string | undefined;
  readonly #members = new Set<string>();
  #isHandedOut = false;
  /**
   * The key of the row that holds the turn. A run that shares the turn of the run that started it has its own row,
   * because it may outlive that run.
   */
  #row: string | undefined;

  /** `key` identifies the shared folder or branch. `startedBy` is the run whose unit started this one. */
  constructor(services: WorkspaceServices, key: string, run: string, startedBy: string | undefined) {
    this.#services = services;
    this.#key = key;
    this.#run = run;
    this.#startedBy = startedBy;
  }

  /** Records that a descendant works under this turn, so that its processes and the runs that they start count too. */
  join(member: string): void {
    if (member === this.#run || this.#members.has(member)) return;
    this.#services.store.database.query("INSERT OR IGNORE INTO members VALUES (?, ?)", member, this.#run);
    this.#members.add(member);
  }

  /** Returns the folders in which a run and its descendants record their processes. */
  runFolders(root = this.#run): string[] {
    const members = this.#services.store.database.query<{ run: string }>(
      "SELECT run FROM members WHERE root = ?",
      root,
    );
    return [root, ...members.map(({ run }) => run)].map((run) => join(this.#services.folders.root, run));
  }

  /** Takes the turn, or returns the run to wait for. */
  async take(): Promise<string | undefined> {
    const { database } = this.#services.store;
    for (;;) {
      const seen = this.#read();
      const isShared = seen.some(({ run }) => this.#isInside(run));
      for (const { run, data } of isShared ? [] : seen) if (await this.#isHeld(run, JSON.parse(data))) return run;
      const row = isShared ? `${this.#key}\n${this.#run}` : this.#key;
      const isTaken = database.transaction(() => {
        if (JSON.stringify(this.#read()) !== JSON.stringify(seen)) return false;
        const own = seen.find(({ run }) => run === this.#run);
        this.wasAlreadyHeld = own !== undefined;
        this.#isHandedOut = JSON.parse(own?.data ?? "{}").isHandedOut === true;
        const holder: Holder = { process: identify(process.pid), isHandedOut: this.#isHandedOut };
        for (const { top, run } of seen)
          if (!isShared || run === this.#run) database.query("DELETE FROM turns WHERE top = ?", top);
        database.query("INSERT INTO turns VALUES (?, ?, ?)", row, this.#run, JSON.stringify(holder));
        this.#joinStarter();
        return true;
      });
      this.#row = isTaken ? row : undefined;
      if (isTaken) return undefined;
    }
  }

  /** Keeps the turn until it is explicitly ended, even if this process exits. */
  handOut(): void {
    if (this.#isHandedOut) return;
    this.#isHandedOut = true;
    this.#write({ process: identify(process.pid), isHandedOut: true });
  }

  /** Keeps the turn only while one of the run's units is alive or its work is handed out. */
  leaveToUnits(): void {
    this.#write({ isHandedOut: this.#isHandedOut });
  }

  end(): void {
    if (this.#row)
      this.#services.store.database.query("DELETE FROM turns WHERE top = ? AND run = ?", this.#row, this.#run);
    [this.#isHandedOut, this.#row] = [false, undefined];
  }

  #write(holder: Holder): void {
    const sql = "UPDATE turns SET data = ? WHERE top = ? AND run = ?";
    if (this.#row) this.#services.store.database.query(sql, JSON.stringify(holder), this.#row, this.#run);
  }

  #read(): { top: string; run: string; data: string }[] {
    const sql = "SELECT top, run, data FROM turns WHERE top = ?1 OR top = ?1 || char(10) || run ORDER BY top";
    return this.#services.store.database.query(sql, this.#key);
  }

  #joinStarter(): void {
    if (this.#startedBy === undefined || this.#startedBy === this.#run) return;
    this.#services.store.database.query("INSERT OR IGNORE INTO members VALUES (?, ?)", this.#run, this.#startedBy);
  }

  /** Whether a unit of `holder` or of one of its descendants started this run. Waiting for it would then deadlock. */
  #isInside(holder: string): boolean {
    const seen = new Set<string>();
    for (let run = this.#startedBy; run !== undefined && !seen.has(run); ) {
      if (run === holder) return true;
      seen.add(run);
      run = this.#services.store.database.query<{ root: string }>("SELECT root FROM members WHERE run = ?", run)[0]
        ?.root;
    }
    return false;
  }

  async #isHeld(run: string, { process: owner, isHandedOut }: Holder): Promise<boolean> {
    if (owner && isAlive(owner)) return run !== this.#run || owner.pid !== process.pid;
    if (run === this.#run) return false;
    return isHandedOut || (await unitsEndedAt(this.runFolders(run))) === Number.POSITIVE_INFINITY;
  }
}

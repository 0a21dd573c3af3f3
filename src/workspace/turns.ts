// Runs take turns in a folder. A turn outlives its process for as long as one of the run's units does.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { identify, isAlive, type ProcessId } from "../base/process.ts";
import { SPOOL_SUFFIX } from "../units/files.ts";
import { readStart } from "../units/stop.ts";
import type { Tools } from "./tools.ts";

interface Holder {
  process?: ProcessId;
  /** Its work goes on in the driver or on a queue, where no process of this machine shows it. */
  isHandedOut?: boolean;
}

function spoolsIn(runFolders: string[]): string[] {
  return runFolders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      readdirSync(folder).flatMap((name) => (name.endsWith(SPOOL_SUFFIX) ? join(folder, name) : [])),
    );
}

/** When the last process of these runs ended. Infinite if one lives, and undefined if that was never recorded. */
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

/** Ends every turn of a run that will not go on. */
export function endTurns({ store }: Pick<Tools, "store">, run: string): void {
  store.database.query("DELETE FROM turns WHERE run = ?", run);
}

export class Turn {
  /** The run still had the turn when it was taken, from a process that has gone. */
  wasOutlived = false;
  readonly #tools: Tools;
  readonly #key: string;
  readonly #run: string;
  readonly #startedBy: string | undefined;
  readonly #members = new Set<string>();
  #isHandedOut = false;
  /** False while it only shares the turn of the run that started it. */
  #isTaken = false;

  /** `key` names what is shared. `startedBy` is the run whose unit started this one. */
  constructor(tools: Tools, key: string, run: string, startedBy: string | undefined) {
    this.#tools = tools;
    this.#key = key;
    this.#run = run;
    this.#startedBy = startedBy;
  }

  /** Notes that a descendant works under this turn, so that its processes and the runs that they start count too. */
  join(member: string): void {
    if (member === this.#run || this.#members.has(member)) return;
    this.#tools.store.database.query("INSERT OR IGNORE INTO members VALUES (?, ?)", member, this.#run);
    this.#members.add(member);
  }

  /** The folders in which a run and its descendants keep the records of their processes. */
  runFolders(root = this.#run): string[] {
    const members = this.#tools.store.database.query<{ run: string }>("SELECT run FROM members WHERE root = ?", root);
    return [root, ...members.map(({ run }) => run)].map((run) => join(this.#tools.folders.root, run));
  }

  /** Gives the run to wait for, if there is one. */
  async take(): Promise<string | undefined> {
    const { database } = this.#tools.store;
    for (;;) {
      const seen = this.#read();
      if (seen && this.#isInside(seen.run)) return void this.#joinStarter();
      if (seen && (await this.#isHeld(seen.run, JSON.parse(seen.data)))) return seen.run;
      const isTaken = database.transaction(() => {
        const now = this.#read();
        if (now?.run !== seen?.run || now?.data !== seen?.data) return false;
        this.wasOutlived = seen?.run === this.#run;
        this.#isHandedOut = this.wasOutlived && JSON.parse(seen?.data ?? "{}").isHandedOut === true;
        const data = JSON.stringify({
          process: identify(process.pid),
          isHandedOut: this.#isHandedOut,
        } satisfies Holder);
        database.query("INSERT OR REPLACE INTO turns VALUES (?, ?, ?)", this.#key, this.#run, data);
        this.#joinStarter();
        return true;
      });
      this.#isTaken = isTaken;
      if (isTaken) return undefined;
    }
  }

  /** The turn then lasts until it is ended, whatever becomes of this process. */
  handOut(): void {
    if (this.#isHandedOut) return;
    this.#isHandedOut = true;
    this.#write({ process: identify(process.pid), isHandedOut: true });
  }

  /** The turn then lasts while one of the run's units lives, or its work is handed out. */
  leaveToUnits(): void {
    this.#write({ isHandedOut: this.#isHandedOut });
  }

  end(): void {
    if (this.#isTaken)
      this.#tools.store.database.query("DELETE FROM turns WHERE top = ? AND run = ?", this.#key, this.#run);
    [this.#isHandedOut, this.#isTaken] = [false, false];
  }

  #write(holder: Holder): void {
    const sql = "UPDATE turns SET data = ? WHERE top = ? AND run = ?";
    if (this.#isTaken) this.#tools.store.database.query(sql, JSON.stringify(holder), this.#key, this.#run);
  }

  #read(): { run: string; data: string } | undefined {
    const sql = "SELECT run, data FROM turns WHERE top = ?";
    return this.#tools.store.database.query<{ run: string; data: string }>(sql, this.#key)[0];
  }

  #joinStarter(): void {
    if (this.#startedBy === undefined || this.#startedBy === this.#run) return;
    this.#tools.store.database.query("INSERT OR IGNORE INTO members VALUES (?, ?)", this.#run, this.#startedBy);
  }

  /** Whether a unit of that run, or of a run under it, started this one. To wait for it would never end. */
  #isInside(holder: string): boolean {
    const seen = new Set<string>();
    for (let run = this.#startedBy; run !== undefined && !seen.has(run); ) {
      if (run === holder) return true;
      seen.add(run);
      run = this.#tools.store.database.query<{ root: string }>("SELECT root FROM members WHERE run = ?", run)[0]?.root;
    }
    return false;
  }

  async #isHeld(run: string, { process: owner, isHandedOut }: Holder): Promise<boolean> {
    if (owner && isAlive(owner)) return run !== this.#run || owner.pid !== process.pid;
    if (run === this.#run) return false;
    return isHandedOut || (await unitsEndedAt(this.runFolders(run))) === Number.POSITIVE_INFINITY;
  }
}

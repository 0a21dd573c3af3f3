import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { check, type Machine } from "../command.ts";
import { makePrivate, removeFolder, writeJson } from "../disk.ts";
import { spoolsOf, unitId } from "../files.ts";
import { git, type Place } from "../git/run.ts";
import { stopStart } from "../stop.ts";
import type { Outcome, UnitControl } from "../types.ts";
import { withLock } from "./lock.ts";
import { type Origin, sealingOf } from "./origin.ts";
import { readRecord, type WorktreeRecord, worktreesFolder } from "./record.ts";
import type { Sealing } from "./sealing.ts";
import { commit, headOf } from "./trees.ts";
import type { WorktreeRequest } from "./types.ts";
import { noteSetup, readWork } from "./work.ts";

export interface Tools extends Machine {
  /** For git. */
  env: NodeJS.ProcessEnv;
}

type Key = Pick<WorktreeRequest, "runId" | "name"> & Partial<Pick<WorktreeRequest, "env">>;

/** One worktree, whether or not its folder is there now. */
export class Worktree {
  record: WorktreeRecord;
  readonly tools: Tools;
  readonly runFolder: string;
  readonly folder: string;
  readonly gitDir: string;
  /** Its refs start with this. */
  readonly refs: string;
  /** The unit's own variables, where it is known, since some may be secrets. */
  readonly #variables: Record<string, string> | undefined;
  #sealing: Sealing | undefined;

  /** `work` is the commit to start from, if there is no record yet. */
  constructor(tools: Tools, key: Key, origin: Origin, work = origin.commit) {
    const { runId, name } = key;
    const id = unitId(key);
    this.tools = tools;
    this.#variables = key.env;
    this.runFolder = tools.folders.of(runId);
    this.folder = join(worktreesFolder(this.runFolder), id);
    this.gitDir = join(origin.common, "worktrees", id);
    this.refs = `refs/pawl/${runId}/${id.slice(0, -14)}`;
    this.record = { runId, name, origin, state: "gone", makings: 0, work, head: work };
    this.reload();
  }

  /** For what needs no files. It serves also when the checkout that the run worked in is gone. */
  get repository(): Place {
    const { common } = this.record.origin;
    return { cwd: common, env: { ...this.tools.env, GIT_DIR: common } };
  }

  /** Git is told where it is, so that it finds no other repository if a unit has deleted `.git`. */
  get inside(): Place {
    return { cwd: this.folder, env: { ...this.tools.env, GIT_DIR: this.gitDir, GIT_WORK_TREE: this.folder } };
  }

  /** What stands in it for the run's folder. */
  get cwd(): string {
    return resolve(this.folder, this.record.origin.prefix);
  }

  get sealing(): Sealing {
    const { origin, accepted } = this.record;
    this.#sealing ??= sealingOf(this.tools.vault, this.runFolder, origin, this.#variables ?? accepted?.env);
    return this.#sealing;
  }

  /** For a command in it, which may print a secret from its files that this process was not given. */
  get machine(): Machine {
    return { ...this.tools, vault: this.tools.vault.knowing(this.sealing.secrets) };
  }

  get privates(): string[] {
    return (this.record.privates ?? []).map(this.sealing.openName);
  }

  get isIntact(): boolean {
    return existsSync(this.folder) && existsSync(this.gitDir);
  }

  get hasWork(): boolean {
    return this.record.work !== this.record.origin.commit;
  }

  /** Whether its folder is all that holds some of its work. */
  get hasNestedWork(): boolean {
    return Boolean(this.record.nested?.length) && existsSync(this.folder);
  }

  reload(): void {
    this.record = readRecord(`${this.folder}.json`) ?? this.record;
  }

  save(changes: Partial<WorktreeRecord>): void {
    this.record = { ...this.record, ...changes };
    mkdirSync(worktreesFolder(this.runFolder), { recursive: true });
    writeJson(`${this.folder}.json`, this.record);
  }

  async enter(request: WorktreeRequest, control: UnitControl): Promise<Outcome<string>> {
    const { state, inUse } = this.record;
    if (state === "ready" && inUse) this.#demandIntact();
    this.sealing.note();
    if (state === "gone" || !this.isIntact) await this.#fill();
    if (this.record.state === "filled" && request.setup) {
      let isSetUp = false;
      try {
        const failure = await this.#setUp({ ...request, command: request.setup }, control);
        if (failure) return failure;
        isSetUp = true;
      } finally {
        // After a failure or an abort, `setup` is not to meet its own leftovers.
        if (!isSetUp) await this.remove();
      }
    }
    if (this.record.state !== "ready" || !inUse) this.save({ state: "ready", inUse: true });
    return { ok: true, value: this.cwd };
  }

  /** Commits what is in it, and gives what git does not hold: files that `setup` did not make, and the unit's commits. */
  async commit(): Promise<{ loose: string[]; dropsCommits: boolean }> {
    this.#demandIntact();
    const { name, origin, work: last } = this.record;
    const [{ tree, isChanged, loose, nested, privates }, now] = await Promise.all([
      readWork(this),
      headOf(this.inside),
    ]);
    // Its own commits cannot be sealed. If they hold a secret, only the files are kept.
    const isSafe = now !== "" && !(await this.sealing.isInHistory(this.repository, this.record.head, now));
    const head = isSafe ? now : this.record.head;
    // With the origin as a parent, git finds it as the base of a merge wherever the unit has moved HEAD.
    const isNew = isChanged || head !== this.record.head;
    const work = isNew ? await commit(this.repository, tree, [head, origin.commit, last], `The work of ${name}`) : last;
    if (isNew) await git(this.repository, "update-ref", `${this.refs}/work`, work);
    const close = (names: string[]): Promise<string[]> => this.sealing.closeNames(this.repository, names);
    this.save({ work, head, nested: await close(nested), privates: await close(privates) });
    return { loose: loose.length > 0 ? loose : nested, dropsCommits: now !== "" && !isSafe };
  }

  /** Whatever is in it goes. */
  async remove(): Promise<void> {
    if (this.record.state === "filled") await this.stop(`${this.record.name}/setup`, this.record.makings);
    if (this.record.state !== "gone") this.save({ state: "gone", inUse: false });
    await removeFolder(this.folder);
    if (existsSync(this.gitDir)) await this.#locked(() => rm(this.gitDir, { recursive: true, force: true }));
  }

  async forget(): Promise<void> {
    await this.remove();
    await rm(`${this.folder}.json`, { force: true });
  }

  /** Ends a process that a killed engine left running. */
  async stop(name: string, attempt: number): Promise<void> {
    const spools = spoolsOf(this.runFolder, { runId: this.record.runId, name, attempt });
    for (let start = 0; existsSync(spools(start)); start++) await stopStart(spools(start));
  }

  /** What was written at its path after `gc` is somebody's work, and no leftover. */
  demandNoStrays(): void {
    if (!this.record.collected || !existsSync(this.folder)) return;
    throw new PawlError("WORKTREE_MISSING", `Files were written to ${this.folder} after \`pawl gc\` had removed it`, {
      hint: "They cannot land from there. Copy what you need, and use `pawl rerun`.",
    });
  }

  async #fill(): Promise<void> {
    this.demandNoStrays();
    await this.remove();
    this.save({ makings: this.record.makings + 1, collected: undefined });
    const { head, work } = this.record;
    const add = ["worktree", "add", "--quiet", "--detach", "--no-checkout", this.folder, head];
    await this.#locked(() => git(this.repository, ...add));
    const hasOpened = await this.sealing.checkOut(this.inside, join(this.gitDir, "index"), work);
    makePrivate(this.folder, this.privates);
    // Like the files of `setup`, these differ from git's and are nobody's work.
    if (hasOpened) await noteSetup(this);
    mkdirSync(this.cwd, { recursive: true });
    this.save({ state: "filled" });
  }

  async #setUp(request: Parameters<typeof check>[1], control: UnitControl): Promise<Outcome<never> | undefined> {
    const { name, makings } = this.record;
    const own = { name: `${name}/setup`, attempt: makings, cwd: this.cwd };
    const ran = await check(this.machine, { ...request, ...own }, control);
    if (!ran.ok) return { ...ran, message: `The worktree's setup failed: ${ran.message}` };
    if (ran.value.passed) return void (await noteSetup(this));
    const [why, ...printed] = (ran.value.feedback ?? "").split("\n");
    const tail = printed.slice(-40).join("\n");
    return { ok: false, reason: "non_zero_exit", message: `The worktree's setup failed: ${why}`, tail };
  }

  /** To add a worktree git reads all the others, and fails on one that is half made or half removed. */
  #locked<T>(work: () => Promise<T>): Promise<T> {
    return withLock(join(this.record.origin.common, "pawl-worktrees.lock"), work);
  }

  #demandIntact(): void {
    if (this.isIntact) return;
    const missing = existsSync(this.folder) ? this.gitDir : this.folder;
    throw new PawlError("WORKTREE_MISSING", `${missing} is gone, and held work that was not yet committed`, {
      hint: "Put it back and resume, or use `pawl rerun`.",
    });
  }
}

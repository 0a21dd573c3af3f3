// One run of a plan, through as many kills as fit in it.
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { identify } from "../../../src/base/process.ts";
import { openSqlite } from "../../../src/base/sqlite.ts";
import { unitId } from "../../../src/process/files.ts";
import { SpoolReader } from "../../../src/process/reader.ts";
import { built, type Running, Sandbox, until } from "../../support/pawl.ts";
import { install } from "./plans.ts";

export interface Kill {
  target: "engine" | "supervisor" | "both";
  /** How many more lines to wait for. With none, the kill comes while the engine starts and replays. */
  lines: number;
  /** From 0 to 1: how far into the time that follows. */
  delay: number;
}

export type Tally = Record<string, number>;

const AFTER_A_LINE_MS = 10;

/** Stops that the kills themselves may cause, and that `resume` must get past. */
const BLOCKS = /has died \d+ times in a row|The supervisor, .* keeps dying/;

function readProc(pid: string | number, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

export class Trial {
  readonly #box = new Sandbox();
  readonly #tally: Tally;
  readonly #killed = new Set<number>();
  /** How often each unit had run when its result was first seen in the database. */
  readonly #recorded = new Map<string, number>();
  #engine!: Running;
  #startUpMs = 200;

  constructor(tally: Tally = {}) {
    this.#tally = tally;
  }

  /** `same` is what an undisturbed run of the plan must also give. */
  async run(plan: object, kills: Iterator<Kill> = [].values()) {
    const model = await install(this.#box, plan);
    try {
      const { output, usage } = await this.#finish(kills);
      await until(() => this.#box.processes().length + this.#supervisors().length === 0);
      return { tokens: usage.tokens, same: { output, counted: usage.units, ran: this.#audit() } };
    } finally {
      await Promise.all([model.close(), this.#box.dispose()]);
    }
  }

  async #finish(kills: Iterator<Kill>) {
    for (let command = ["run", "w.md"]; ; ) {
      this.#engine = this.#box.start(...command, "--json");
      await this.#harass(kills);
      const ended = await this.#engine.done;
      command = ["resume"];
      if (ended.signal === "SIGKILL") this.#noteRecorded();
      else if (ended.code === 0) return ended.json;
      else if (ended.json.error.code === "RUN_NOT_FOUND" && this.#lines().length === 0) command = ["run", "w.md"];
      else {
        expect(ended.json.error.message, ended.stderr).toMatch(BLOCKS);
        this.#count(`stops with ${ended.json.error.code}`);
      }
    }
  }

  /** Until this engine is dead, or there are no more kills. Only a kill that hit a live process is counted. */
  async #harass(kills: Iterator<Kill>) {
    const { child, done, pid } = this.#engine;
    const isAlive = () => child.exitCode === null && child.signalCode === null;
    const [startedAt, linesAtStart] = [performance.now(), this.#lines().length];
    for (let next = kills.next(), isFirst = true; !next.done && isAlive(); next = kills.next(), isFirst = false) {
      const { target, lines, delay } = next.value;
      const goal = this.#lines().length + lines;
      for (let isStarting = isFirst; isAlive() && this.#lines().length < goal; await sleep(2)) {
        if (isStarting) this.#startUpMs = performance.now() - startedAt;
        isStarting &&= this.#lines().length === linesAtStart;
      }
      await sleep(delay * (lines === 0 ? this.#startUpMs : AFTER_A_LINE_MS));
      const supervisors = target === "engine" ? [] : this.#supervisors().filter((supervisor) => this.#kill(supervisor));
      const hitEngine = target !== "supervisor" && child.kill("SIGKILL") && (await done).signal === "SIGKILL";
      if (hitEngine) this.#killed.add(pid);
      if (hitEngine || supervisors.length > 0) {
        this.#count("kills");
        this.#count(`kills of ${hitEngine ? (supervisors.length > 0 ? "both" : "the engine") : "the supervisor"}`);
      }
      if (target !== "supervisor") return;
    }
  }

  #kill(pid: number) {
    try {
      return !this.#killed.has(pid) && identify(pid) && process.kill(pid, "SIGKILL") && this.#killed.add(pid);
    } catch {
      return false;
    }
  }

  /** This sandbox's, also those of dead engines. For a moment a supervisor's new child looks like it. */
  #supervisors() {
    const supervisors = [built("supervisor"), join(built("supervisor"), "../calls.cjs")];
    const alike = readdirSync("/proc")
      .filter((pid) => /^\d/.test(pid) && supervisors.some((path) => readProc(pid, "cmdline").includes(path)))
      .filter((pid) => readProc(pid, "environ").includes(`PAWL_HOME=${this.#box.home}\0`));
    return alike.filter((pid) => !alike.includes(readProc(pid, "stat").split(" ")[3])).map(Number);
  }

  #lines() {
    return this.#box.lines("ran").map((line) => line.split(" ") as [kind: string, unit: string, where: string]);
  }

  #executions(lines = this.#lines()) {
    const places = new Map<string, string[]>();
    for (const [kind, unit, where] of lines) if (kind !== "end") places.set(unit, [...(places.get(unit) ?? []), where]);
    return places;
  }

  /** It reads a copy, so that it is the next engine that finds the database as the kill left it. */
  #noteRecorded() {
    const [database, copy] = [join(this.#box.home, "pawl.db"), join(this.#box.root, "copy.db")];
    const executions = this.#executions();
    if (executions.size === 0) return;
    for (const end of ["", "-wal", "-shm"]) rmSync(copy + end, { force: true });
    for (const end of ["", "-wal"]) if (existsSync(database + end)) copyFileSync(database + end, copy + end);
    const handle = openSqlite(copy);
    const results = "SELECT run, name, data, value FROM pawl_events WHERE type IN ('step.completed', 'step.retrying')";
    for (const { run, name, data, value } of handle.prepare(results).all() as any[]) {
      const command = `${unitId({ runId: run, name })}.${JSON.parse(data).attempt}`;
      const unit = executions.has(command) ? command : /call-\w+/.exec(value)?.[0];
      if (unit && !this.#recorded.has(unit)) this.#recorded.set(unit, executions.get(unit)?.length ?? 0);
    }
    handle.close();
  }

  /** Holds each repeat to the cases that docs/guarantees.md admits, and gives the names of the units. */
  #audit() {
    const lines = this.#lines();
    const executions = this.#executions(lines);
    for (const [unit, times] of this.#recorded) expect(executions.get(unit), `recorded ${unit}`).toHaveLength(times);
    const givenUp = this.#givenUp();
    let repeatedCalls = 0;
    for (const [unit, places] of executions) {
      const isCall = unit.startsWith("call-");
      this.#count(isCall ? "model calls" : "commands and agents");
      if (!isCall) expect(new Set(places).size, `starts of ${unit}`).toBe(places.length);
      for (const place of givenUp.includes(unit) ? places : places.slice(0, -1)) {
        this.#count(isCall ? "model calls made again" : "commands and agents started again");
        if (isCall) repeatedCalls++;
        else expect([...this.#killed], `who died under ${unit}`).toContain(supervisorThatLost(place));
      }
      const order = isCall ? [] : lines.filter((line) => line[1] === unit).map((line) => places.indexOf(line[2]));
      expect(order, `two starts of ${unit} at once`).toEqual(order.toSorted((a, b) => a - b));
    }
    expect(repeatedCalls, "calls made again").toBeLessThanOrEqual(this.#callsLost());
    this.#count("results that were recorded before a kill of the engine", this.#recorded.size);
    const done = [...executions].filter(([unit]) => !givenUp.includes(unit));
    // The hash and the attempt's number differ between two runs of a plan.
    return done.map(([unit]) => unit.replace(/-\w{20}\.\d+$/, "")).sort();
  }

  /** The attempts that lost too many supervisors. Each blocked the run, and `resume` did its work under the next number. */
  #givenUp() {
    const handle = openSqlite(join(this.#box.home, "pawl.db"));
    const sql =
      "SELECT run, name, data ->> 'attempt' AS attempt FROM pawl_events WHERE type = 'step.failed' AND data ->> '$.error.code' = 'KEEPER_FAILED'";
    const rows = handle.prepare(sql).all() as any[];
    handle.close();
    return rows.map(({ run, name, attempt }) => `${unitId({ runId: run, name })}.${attempt}`);
  }

  /** Those whose supervisor was killed before it had recorded their end. */
  #callsLost() {
    const runs = join(this.#box.home, "runs");
    const spools = readdirSync(runs, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".spool"));
    return spools.filter((name) => {
      const reader = new SpoolReader(join(runs, name));
      reader.catchUp();
      return reader.isCall && !reader.ending && this.#killed.has(reader.supervisor?.pid as number);
    }).length;
  }

  #count(what: string, more = 1) {
    this.#tally[what] = (this.#tally[what] ?? 0) + more;
  }
}

/** Nobody, if the spool holds the process's end. */
function supervisorThatLost(spool: string) {
  const reader = new SpoolReader(spool);
  reader.catchUp();
  return reader.ending ? undefined : reader.supervisor?.pid;
}

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { DatabaseSync } from "@photostructure/sqlite";
import { stopwatch } from "./measure.mjs";
import { watchMemory } from "./memory.mjs";

const PAWL = resolve(import.meta.dirname, "../dist/pawl.cjs");
const TRACKED_FILES = 200;

/** A git repository to work in, with its own home. Nothing of the caller's environment reaches it. */
export class Scratch {
  root = mkdtempSync(join(tmpdir(), "pawl-bench-"));
  cwd = join(this.root, "project");
  env = { PATH: "/usr/bin:/bin", HOME: this.root, PAWL_HOME: join(this.root, "pawl") };

  constructor() {
    mkdirSync(this.cwd);
    for (let file = 0; file < TRACKED_FILES; file++) this.write(`${file}.txt`, `${file}\n`);
    this.commit();
  }

  commit() {
    const script =
      "git init && git add . && git -c user.name=bench -c user.email=bench@example.invalid commit -qm files";
    execFileSync("sh", ["-c", script], { cwd: this.cwd, env: this.env, stdio: "pipe" });
  }

  /** Makes it a plain folder, in which runs take no checkpoints. */
  leaveGit() {
    rmSync(join(this.cwd, ".git"), { recursive: true });
  }

  /** Writes a file of the project, as JSON unless it is text, and returns its name. */
  write(name, content) {
    writeFileSync(join(this.cwd, name), typeof content === "string" ? content : JSON.stringify(content));
    return name;
  }

  workflow(name, frontmatter, body = "") {
    return this.write(name, `---\n${JSON.stringify(frontmatter, null, 2)}\n---\n${body}`);
  }

  /** A side that times a whole process. It must exit with `exitCode`, and `check` is given what it printed. */
  program(name, [program, ...args], check, exitCode = 0) {
    const run = async ({ memory }) => {
      const elapsed = stopwatch();
      const child = spawn(program, args, { cwd: this.cwd, env: this.env, stdio: ["ignore", "pipe", "pipe"] });
      const peak = memory ? watchMemory(child.pid) : undefined;
      const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
      const sample = { ...elapsed(), peakMb: peak?.() };
      if (code !== exitCode)
        throw new Error(`${name} exited with ${code}:\n${stdout.slice(-2000)}${stderr.slice(-2000)}`);
      return { ...sample, commits: (await check?.(stdout, stderr))?.commits };
    };
    return { name, run };
  }

  node(name, script, check) {
    return this.program(name, [process.execPath, "-e", script], check);
  }

  pawl(args, check, exitCode) {
    return this.program("Pawl", [process.execPath, PAWL, ...args], check, exitCode);
  }

  /** The latest run, as another process finds it stored. */
  latestRun() {
    const options = { cwd: this.cwd, env: this.env, maxBuffer: Number.POSITIVE_INFINITY };
    return JSON.parse(execFileSync(process.execPath, [PAWL, "status", "--json"], options));
  }

  /** How many commits have written to this run. */
  commitsOf(id) {
    const database = new DatabaseSync(join(this.env.PAWL_HOME, "pawl.db"));
    const { revision } = database.prepare("SELECT revision FROM pawl_runs WHERE id = ?").get(id);
    database.close();
    return revision;
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true });
  }
}

import { type ChildProcess, spawn } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inject, onTestFinished } from "vitest";

export const checkout = resolve(import.meta.dirname, "../..");

/** The path of the built command line or supervisor. */
export function built(name: "pawl" | "supervisor"): string {
  const { folder, errors } = inject("build");
  const path = join(folder, `${name}.cjs`);
  if (!fs.existsSync(name === "pawl" ? join(folder, "chunks") : path))
    throw new Error(`${name} did not build:\n${errors}`);
  return path;
}

/** Polls until the condition gives something truthy, and returns that. */
export async function until<T>(condition: () => T | Promise<T>, timeoutMs = 30_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value as NonNullable<T>;
    if (Date.now() > deadline) throw new Error(`Never came true: ${condition}`);
    await sleep(15);
  }
}

export interface Result {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  /** Stdout, parsed. */
  readonly json: any;
}

export interface Running {
  /** Also the id of its process group. */
  pid: number;
  child: ChildProcess;
  /** What it has printed so far. */
  stdout: string;
  stderr: string;
  done: Promise<Result>;
  /** Signals this one process, and waits for its end. */
  kill(signal: NodeJS.Signals): Promise<Result>;
}

export interface SpawnOptions {
  env?: Record<string, string>;
  /** Relative to the sandbox's folder. */
  cwd?: string;
}

// All that a sandbox has on its PATH beside `node` and `pawl`, so that no test can reach an installed agent.
const TOOLS =
  `sh bash env git cat echo printf true false test [ sleep ls mkdir rmdir rm mv cp ln touch chmod pwd head tail
  wc sort uniq cut tr sed awk grep find xargs seq yes tee date basename dirname mktemp kill ps setsid nohup dd cmp diff
  expr od du comm paste uname id printenv cksum`.split(/\s+/);

function linkTools(bin: string) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  for (const tool of TOOLS) {
    const path = folders.map((folder) => resolve(folder, tool)).find(fs.existsSync);
    if (path) fs.symlinkSync(path, join(bin, tool));
  }
  fs.symlinkSync(process.execPath, join(bin, "node"));
  fs.symlinkSync(join(inject("build").folder, "pawl.cjs"), join(bin, "pawl"));
}

/** A scratch project, with its own home and an environment built from nothing. */
export class Sandbox {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "pawl-")));
  /** Where commands start. */
  readonly cwd = join(this.root, "project");
  /** `PAWL_HOME` */
  readonly home = join(this.root, "pawl");
  /** The only folder on PATH. */
  readonly bin = join(this.root, "bin");
  readonly env: Record<string, string> = {
    PATH: this.bin,
    HOME: join(this.root, "home"),
    PAWL_HOME: this.home,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_AUTHOR_NAME: "test",
    GIT_AUTHOR_EMAIL: "test@example.invalid",
    GIT_COMMITTER_NAME: "test",
    GIT_COMMITTER_EMAIL: "test@example.invalid",
  };
  readonly #children = new Set<ChildProcess>();

  constructor() {
    for (const folder of [this.cwd, this.bin, join(this.root, "home")]) fs.mkdirSync(folder);
    linkTools(this.bin);
    // Above the project, so that its scripts can import "pawl" and its own folder stays empty.
    fs.mkdirSync(join(this.root, "node_modules"));
    fs.symlinkSync(dirname(inject("build").folder), join(this.root, "node_modules/pawl"));
  }

  path(name: string) {
    return resolve(this.cwd, name);
  }

  /** Writes files, making their folders. Text that starts with `#!` is made executable. */
  write(files: Record<string, string | Uint8Array>) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(name)), { recursive: true });
      const mode = typeof content === "string" && content.startsWith("#!") ? 0o755 : 0o644;
      fs.writeFileSync(this.path(name), content, { mode });
    }
  }

  read(name: string) {
    return fs.readFileSync(this.path(name), "utf8");
  }

  exists(name: string) {
    return fs.existsSync(this.path(name));
  }

  /** The lines of a file, and none if it is missing: for counting executions. */
  lines(name: string) {
    return this.exists(name) ? this.read(name).split("\n").filter(Boolean) : [];
  }

  /** Runs `pawl` to its end. */
  run(...args: string[]) {
    return this.start(...args).done;
  }

  /** Runs `pawl --json` to its end, and gives what it printed. */
  async json(...args: string[]) {
    return (await this.run(...args, "--json")).json;
  }

  /** Starts `pawl` in the background. */
  start(...args: string[]) {
    return this.spawn([built("pawl"), ...args]);
  }

  /** Runs a shell script, in which `pawl` is on PATH. */
  sh(script: string, options?: SpawnOptions) {
    return this.spawn(["sh", "-c", script], options).done;
  }

  /** Starts any program, in a process group of its own. */
  spawn([program, ...args]: string[], { env, cwd = "." }: SpawnOptions = {}): Running {
    const child = spawn(program as string, args, {
      cwd: this.path(cwd),
      env: { ...this.env, ...env },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    this.#children.add(child);
    const running: Running = {
      pid: child.pid as number,
      child,
      stdout: "",
      stderr: "",
      done: new Promise((done, fail) => {
        child.on("error", fail);
        child.on("close", (code, signal) => done(resultOf(running, code, signal)));
      }),
      kill(signal) {
        child.kill(signal);
        return running.done;
      },
    };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (text: string) => {
        running[stream] += text;
      });
    }
    return running;
  }

  /** The live processes that descend from this sandbox, known by their working folder. Linux only. */
  processes() {
    const pids = fs.existsSync("/proc") ? fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
    return pids.map(Number).filter((pid) => {
      try {
        const cwd = fs.readlinkSync(`/proc/${pid}/cwd`);
        return `${cwd}/`.startsWith(`${this.root}/`);
      } catch {
        return false;
      }
    });
  }

  /** Ends every process of the sandbox as a power cut would. The supervisors go first, so that none records a unit's end. */
  async killAll() {
    for (const child of this.#children) child.kill("SIGKILL");
    this.#supervisors().forEach(killQuietly);
    await until(() => this.processes().map(killQuietly).length === 0);
  }

  /** They work in no folder of the sandbox, and are known by this build's program and this sandbox's home. */
  #supervisors() {
    const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
    const has = (pid: string, file: string, text: string) =>
      fs.readFileSync(`/proc/${pid}/${file}`, "utf8").includes(text);
    return pids.flatMap((pid) => {
      try {
        return has(pid, "cmdline", built("supervisor")) && has(pid, "environ", `PAWL_HOME=${this.home}\0`)
          ? Number(pid)
          : [];
      } catch {
        return [];
      }
    });
  }

  async dispose() {
    for (const child of this.#children) child.kill("SIGKILL");
    await until(() => this.processes().map(killQuietly).length === 0);
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

function killQuietly(pid: number) {
  try {
    return process.kill(pid, "SIGKILL");
  } catch {
    return false;
  }
}

export function resultOf(
  { stdout, stderr }: Pick<Running, "stdout" | "stderr">,
  code: number | null,
  signal: NodeJS.Signals | null,
): Result {
  const result = { code, signal, stdout, stderr };
  const get = () => {
    try {
      return JSON.parse(stdout);
    } catch (cause) {
      throw new Error(`Stdout is not one JSON value (exit ${code ?? signal}):\n${stdout}\n${stderr}`, { cause });
    }
  };
  return Object.defineProperty(result, "json", { get }) as Result;
}

/** A sandbox that holds these files, and is removed with its processes when the test ends. */
export function sandbox(files: Record<string, string | Uint8Array> = {}) {
  const box = new Sandbox();
  onTestFinished(() => box.dispose());
  box.write(files);
  return box;
}

/** The text of a workflow file. JSON is valid YAML. */
export function workflow(frontmatter: object, body = "") {
  return `---\n${JSON.stringify(frontmatter, null, 2)}\n---\n${body}`;
}

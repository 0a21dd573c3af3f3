import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { WebSocket } from "ws";
import { open } from "../../dist/lib/index.js";
import { Scratch } from "../scratch.mjs";

const PAWL = resolve(import.meta.dirname, "../../dist/pawl.cjs");
const WORKFLOWS = join(import.meta.dirname, "workflows.mjs");
const TICK_MS = 10;

/** The CPU time of the processes that this one has waited for. */
function childrenCpuMs() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ");
  return (Number(fields[13]) + Number(fields[14])) * TICK_MS;
}

function cpuMsOf(pid) {
  const nanoseconds = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread) / 1e6, 0);
}

function peakMbOf(pid) {
  return (readFileSync(`/proc/${pid}/status`, "utf8").match(/^VmHWM:\s+(\d+)/m)[1] * 1024) / 1e6;
}

/** Times some work, with the CPU time and the highest peak of the processes that serve it. */
export async function timed(servers, work) {
  const cpuMs = () => servers.reduce((sum, { pid }) => sum + cpuMsOf(pid), 0);
  const [cpuBefore, started] = [cpuMs(), performance.now()];
  await work();
  const ms = performance.now() - started;
  if (servers.length === 0) return { ms };
  return { ms, cpuMs: cpuMs() - cpuBefore, peakMb: Math.max(...servers.map(({ pid }) => peakMbOf(pid))) };
}

/** The sample with the median time. */
export async function medianOf(count, sample) {
  const samples = [];
  for (let index = 0; index < count; index++) samples.push(await sample(index));
  return samples.sort((a, b) => a.ms - b.ms)[Math.floor(count / 2)];
}

/** A scratch project, with each way in to its database. */
export class Project extends Scratch {
  #endings = [];

  /** Without a URL its database is SQLite. */
  constructor(url) {
    super();
    if (url) this.env.PAWL_DATABASE_URL = url;
    this.database = url ?? join(this.env.PAWL_HOME, "pawl.db");
  }

  /** One sample of a side. */
  async once(side) {
    const before = childrenCpuMs();
    return { ...(await side.run({ memory: true })), cpuMs: childrenCpuMs() - before };
  }

  cli(args, check, exitCode) {
    return this.once(this.pawl(args, check, exitCode));
  }

  /** For a command that changes nothing. */
  look(args, check) {
    return medianOf(3, () => this.cli(args, check));
  }

  /** They are counted only in SQLite's file. */
  commitsOf(id) {
    return this.env.PAWL_DATABASE_URL ? undefined : super.commitsOf(id);
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.cwd, env: this.env, encoding: "utf8" });
  }

  async api() {
    const pawl = await open({ database: this.database });
    this.#endings.push(() => pawl.close());
    return pawl;
  }

  /** Starts a command that goes on until it is stopped, or the project closes. */
  start(args) {
    const child = spawn(process.execPath, [PAWL, ...args], { cwd: this.cwd, env: this.env, stdio: "pipe" });
    const exited = once(child, "exit");
    const stop = (signal = "SIGTERM") => child.kill(signal) && exited;
    this.#endings.push(stop);
    const printed = (pattern) =>
      new Promise((resolve, reject) => {
        let text = "";
        const read = (chunk) => {
          text += chunk;
          if (!pattern.test(text)) return;
          resolve(text.match(pattern)[0]);
          for (const stream of [child.stdout, child.stderr]) stream.off("data", read);
        };
        for (const stream of [child.stdout, child.stderr]) stream.on("data", read);
        exited.then(() => reject(new Error(`pawl ${args[0]} has ended:\n${text}`)));
      });
    child.stdout.resume();
    child.stderr.resume();
    return { pid: child.pid, stop, printed };
  }

  /** A `pawl worker` for Markdown runs and workflows.mjs, once it serves. */
  async worker(concurrency) {
    const worker = this.start(["worker", WORKFLOWS, "--concurrency", String(concurrency)]);
    await worker.printed(/Serving/i);
    return worker;
  }

  /** Times the `status` tool of a `pawl mcp` that has started. `check` is given the run. */
  async mcpStatus(run, check) {
    const { cwd, env } = this;
    const transport = new StdioClientTransport({ command: process.execPath, args: [PAWL, "mcp"], cwd, env });
    const client = new Client({ name: "bench", version: "1" });
    await client.connect(transport);
    const call = async () => {
      const { content } = await client.callTool({ name: "status", arguments: { run } });
      check(JSON.parse(content[0].text), content[0].text);
    };
    return medianOf(3, () => timed([transport], call)).finally(() => client.close());
  }

  /**
   * Times the first request to a `pawl ui` that has started, so nothing is cached. `check` is given its result, or the
   * first of a stream.
   */
  async dashboard(name, input, check) {
    const server = this.start(["ui", "--port", "0"]);
    const url = new URL(await server.printed(/^http\S+(?=\n)/m));
    const token = url.searchParams.get("token");
    const ask = async () => {
      const init = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(input) };
      return (await fetch(new URL(`/api/${name}`, url), init)).json();
    };
    const listen = async () => {
      const socket = new WebSocket(`ws://${url.host}/api/${name}`);
      await once(socket, "open");
      socket.send(JSON.stringify({ token, input }));
      const [message] = await once(socket, "message").finally(() => socket.terminate());
      return JSON.parse(message);
    };
    const call = async () => check((await (name === "live" ? listen() : ask())).result);
    return timed([server], call).finally(server.stop);
  }

  async close() {
    for (const end of this.#endings.splice(0).reverse()) await end();
  }
}

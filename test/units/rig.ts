import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { onTestFinished } from "vitest";
import { identify } from "../../src/base/process.ts";
import { createUnits } from "../../src/engines/units.ts";
import { SpoolReader } from "../../src/process/reader.ts";
import { endProcesses } from "../../src/process/stop.ts";
import type { CommandRequest } from "../../src/process/unit.ts";
import { built, until } from "../support/pawl.ts";

export { until };

export const alive = (pid: number) => identify(pid) !== undefined;

/** Shell that waits until the test makes this file. */
export const gate = (name: string) => `until [ -e ${name} ]; do sleep 0.02; done`;

export type Overrides = Partial<Omit<CommandRequest, "command">> & { command?: Partial<CommandRequest["command"]> };

/** Units over a scratch folder, with an environment built from nothing. */
export function rig(extraEnv: Record<string, string> = {}, spawner: "libc" | "node" = "libc") {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "pawl-units-")));
  const cwd = join(root, "project");
  const folder = join(root, "runs");
  fs.mkdirSync(cwd);
  const env = { PATH: "/usr/bin:/bin", HOME: root, GIT_CONFIG_NOSYSTEM: "1", ...extraEnv };
  // A copy of the supervisor cannot find the C library's binding.
  const supervisor = spawner === "libc" ? built("supervisor") : join(root, "supervisor.cjs");
  if (spawner === "node") fs.copyFileSync(built("supervisor"), supervisor);
  const options = { folder, env, supervisor };
  const units = createUnits(options);
  const notices: string[] = [];
  const control = (signal = new AbortController().signal) => ({
    signal,
    emit: (event: any) => void (event.type === "notice" && notices.push(event.text)),
  });
  const request = (script: string, { command, ...rest }: Overrides = {}): CommandRequest => ({
    runId: "run",
    stepId: "step",
    name: "step",
    attempt: 1,
    cwd,
    context: { params: {}, inputs: {}, feedback: null },
    env: {},
    command: { argv: ["sh", "-c", script], ...command },
    ...rest,
  });
  const read = (name: string) => (fs.existsSync(join(cwd, name)) ? fs.readFileSync(join(cwd, name), "utf8") : "");
  const spools = () =>
    (fs.existsSync(join(folder, "run")) ? fs.readdirSync(join(folder, "run")) : [])
      .filter((name) => name.endsWith(".spool"))
      .map((name) => join(folder, "run", name))
      .sort();

  onTestFinished(async () => {
    units.close();
    if (fs.existsSync(folder))
      await endProcesses(
        folder,
        fs.readdirSync(folder).filter((name) => name[0] !== "."),
      );
    fs.rmSync(root, { recursive: true, force: true });
  });

  return {
    root,
    cwd,
    folder,
    options,
    units,
    notices,
    control,
    request,
    read,
    spools,
    key: { runId: "run", name: "step", attempt: 1 },
    lines: (name: string) => read(name).split("\n").filter(Boolean),
    write(name: string, text = "") {
      fs.mkdirSync(dirname(join(cwd, name)), { recursive: true });
      fs.writeFileSync(join(cwd, name), text);
    },
    run: (script: string, overrides?: Overrides, signal?: AbortSignal) =>
      units.command(request(script, overrides), control(signal)),
    /** Waits for a file in which a command wrote a pid. */
    pid: (name: string) => until(() => Number(read(name))),
    /** Waits until the latest spool names its process. */
    started: () =>
      until(() => {
        const spool = spools().at(-1);
        const reader = spool ? new SpoolReader(spool) : undefined;
        reader?.catchUp();
        return reader?.supervisor && reader.process && { supervisor: reader.supervisor.pid, root: reader.process.pid };
      }),
    /** Starts an engine in another process, after some shell. */
    engine(requests: CommandRequest[], setup = "") {
      const outfile = join(root, "engine.cjs");
      const entryPoints = [join(import.meta.dirname, "engine.ts")];
      const external = ["./engines/index.ts"];
      const define = { "import.meta.url": "__filename" };
      if (!fs.existsSync(outfile))
        buildSync({ entryPoints, outfile, external, define, bundle: true, platform: "node" });
      const argv = [process.execPath, outfile, JSON.stringify({ options, requests })];
      const child = spawn("sh", ["-c", `${setup}\nexec "$@"`, "sh", ...argv], { env, detached: true });
      onTestFinished(() => void child.kill("SIGKILL"));
      let printed = "";
      child.stdout.on("data", (text) => {
        printed += text;
      });
      const done = new Promise<unknown[]>((resolve) =>
        child.on("close", () => resolve(printed.split("\n").flatMap((line) => (line ? JSON.parse(line) : [])))),
      );
      const kill = () => {
        process.kill(-(child.pid as number), "SIGKILL");
        return done;
      };
      return { pid: child.pid as number, done, kill };
    },
  };
}

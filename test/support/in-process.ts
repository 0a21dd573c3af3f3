// The command line without a process of its own, for tests that give thousands of commands. Units are still processes.
import { Writable } from "node:stream";
import { onTestFinished, vi } from "vitest";
import { cli } from "../../src/cli/cli.ts";
import { resultOf, type Sandbox } from "./pawl.ts";

vi.mock("../../src/cli/install.ts", async () => {
  const { built } = await import("./pawl.ts");
  return { VERSION: "0.0.0", CLI_PATH: built("pawl"), SUPERVISOR_PATH: built("supervisor") };
});

const INTERRUPTS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;

/** Moves this process into the sandbox until the test ends, and gives the function that starts a command there. */
export function inProcess(box: Sandbox) {
  const [cwd, env] = [process.cwd(), process.env];
  const listeners = new Set(INTERRUPTS.flatMap((name) => process.listeners(name)));
  process.chdir(box.cwd);
  process.env = box.env;
  // This runs before the sandbox ends the processes that are in it.
  onTestFinished(() => {
    process.chdir(cwd);
    process.env = env;
    // Some commands catch these until their process ends.
    for (const name of INTERRUPTS)
      for (const each of process.listeners(name)) listeners.has(each) || process.off(name, each);
  });
  return (...argv: string[]) => {
    const printed = { stdout: "", stderr: "" };
    const streamTo = (name: keyof typeof printed) =>
      new Writable({
        write(text, _encoding, done) {
          printed[name] += text;
          done();
        },
      }) as NodeJS.WriteStream;
    const ended = cli(argv, { stdout: streamTo("stdout"), stderr: streamTo("stderr") });
    return Object.assign(printed, { done: ended.then((code) => resultOf(printed, code, null)) });
  };
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { PawlError } from "../base/errors.ts";
import type { App, RunView } from "../runs/index.ts";
import { CLI_PATH } from "./install.ts";

const POLL_MS = 15;

/** Hands a run to a new process that shares no session and no pipe with this one, and waits until it has taken it. */
export async function detach(app: App, id: string): Promise<void> {
  const watch = app.watch(id);
  const { run: before } = await watch.refresh();
  const child = spawn(process.execPath, [CLI_PATH, "drive", id], { detached: true, stdio: "ignore" });
  await once(child, "spawn");
  child.unref();
  const hasMoved = (run: RunView): boolean => run.status !== before.status || run.updatedAt !== before.updatedAt;
  const exited = new AbortController();
  child.once("exit", () => exited.abort());
  const run = await watch.until(hasMoved, { signal: exited.signal, everyMs: POLL_MS });
  const ended = child.exitCode ?? child.signalCode;
  // Another process may have taken it first.
  if (ended === 0 || hasMoved(run) || run.status === "running") return;
  throw new PawlError("DETACH_FAILED", `The background process ended (${ended}) before it took run ${id}`, {
    hint: `Drive it here to see why: pawl resume ${id}`,
  });
}

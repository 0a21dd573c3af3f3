import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { App } from "../app/index.ts";
import { PawlError } from "../base/errors.ts";
import { CLI_PATH } from "./install.ts";

const POLL_MS = 15;

/** Hands a run to a new process that shares no session and no pipe with this one, and waits until it has taken it. */
export async function detach(app: App, id: string): Promise<void> {
  const watch = app.watch(id);
  const { run: before } = await watch.refresh();
  const child = spawn(process.execPath, [CLI_PATH, "drive", id], { detached: true, stdio: "ignore" });
  await once(child, "spawn");
  child.unref();
  for (;;) {
    const ended = child.exitCode ?? child.signalCode;
    const { run } = await watch.refresh();
    if (ended === 0 || run.status !== before.status || run.updatedAt !== before.updatedAt) return;
    // Another process may have taken it first.
    if (ended !== null && run.status === "running") return;
    if (ended !== null) {
      throw new PawlError("DETACH_FAILED", `The background process ended (${ended}) before it took run ${id}`, {
        hint: `Drive it here to see why: pawl resume ${id}`,
      });
    }
    await sleep(POLL_MS);
  }
}

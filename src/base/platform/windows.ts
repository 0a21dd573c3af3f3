import { hostname } from "node:os";
import { join } from "node:path";
import type { Platform } from "./types.ts";

/**
 * Windows reuses pids quickly, and Node cannot ask when a process started. So each process counts as its own machine,
 * and the lease decides when a run's owner is gone. Pawl starts no units here, because it could not find their orphans.
 */
export const windows: Platform = {
  folders: (home, env) => ({
    config: join(env.APPDATA || join(home, "AppData", "Roaming"), "pawl"),
    state: join(env.LOCALAPPDATA || join(home, "AppData", "Local"), "pawl"),
  }),

  machine: () => `${hostname()}/${process.pid}.${performance.timeOrigin}`,

  inspect() {
    throw new Error("This system does not tell when a process started");
  },

  list: () => [],

  refusal: {
    message: "Pawl cannot run commands or agents on Windows, where it could not find them again after a crash",
    hint: "Run this workflow in WSL 2, or put it on a queue that a Linux or macOS worker serves.",
  },
};

import { hostname } from "node:os";
import { join } from "node:path";
import type { Platform } from "./types.ts";

/**
 * Windows soon uses a pid again, and Node cannot ask when a process started. So each process counts as a machine of
 * its own, and the lease decides when a run's owner is gone. Nor could a unit's orphans be found, so none is started.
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

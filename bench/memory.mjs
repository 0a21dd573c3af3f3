import { readFileSync } from "node:fs";

const POLL_MS = 1;

/** Empty once the process has ended. */
function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** Watches a process and its keepers. The function that it returns stops, and gives the sum of their peaks in MB. */
export function watchMemory(pid) {
  const peaks = new Map();
  const timer = setInterval(() => {
    const children = proc(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
    for (const each of [pid, ...children.filter((child) => proc(child, "cmdline").includes("keeper.cjs"))]) {
      const kib = proc(each, "status").match(/^VmHWM:\s+(\d+)/m)?.[1];
      if (kib) peaks.set(each, Number(kib) * 1024);
    }
  }, POLL_MS);
  return () => {
    clearInterval(timer);
    return peaks.size === 0 ? undefined : [...peaks.values()].reduce((sum, bytes) => sum + bytes) / 1e6;
  };
}

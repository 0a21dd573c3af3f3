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

/**
 * Watches a process and its supervisors. The function that it returns stops, and gives the sum of their peaks in MB. Node's
 * own program is in memory once, however many processes run it, so a supervisor adds only its anonymous memory.
 */
export function watchMemory(pid) {
  const peaks = new Map();
  const note = (each, field) => {
    const kib = proc(each, "status").match(new RegExp(`^${field}:\\s+(\\d+)`, "m"))?.[1];
    if (kib) peaks.set(each, Math.max(peaks.get(each) ?? 0, Number(kib) * 1024));
  };
  const timer = setInterval(() => {
    note(pid, "VmHWM");
    for (const child of proc(pid, `task/${pid}/children`).match(/\d+/g) ?? []) {
      if (/(supervisor|calls)\.cjs/.test(proc(child, "cmdline"))) note(child, "RssAnon");
    }
  }, POLL_MS);
  return () => {
    clearInterval(timer);
    return peaks.size === 0 ? undefined : [...peaks.values()].reduce((sum, bytes) => sum + bytes) / 1e6;
  };
}

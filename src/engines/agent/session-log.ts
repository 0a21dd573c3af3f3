import { closeSync, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { fields, parsed } from "../lenient-json.ts";
import { addUsage, type Usage } from "../usage.ts";
import type { SessionLog } from "./adapter.ts";

const NEWLINE = 10;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/**
 * Finds a conversation's log. A `*` in the list of folders matches any folder, and the last in name order is tried
 * first.
 */
export function findFile(root: string, [next, ...rest]: string[], id: string): string | undefined {
  if (next === undefined) {
    const name = namesIn(root).find((each) => each.endsWith(`-${id}.jsonl`));
    return name && join(root, name);
  }
  for (const folder of next === "*" ? namesIn(root).sort().reverse() : [next]) {
    const path = findFile(join(root, folder), rest, id);
    if (path) return path;
  }
  return undefined;
}

/** Gives a conversation's usage so far, each time reading only what is new. */
export function followSessionLog(sessionLog: SessionLog, session: string, env: Record<string, string>): () => Usage {
  const parts = new Map<string, Usage>();
  let path: string | undefined;
  let offset = 0;
  return () => {
    path ??= sessionLog.find(session, env);
    const fresh = path === undefined ? Buffer.alloc(0) : readFrom(path, offset);
    const whole = fresh.lastIndexOf(NEWLINE) + 1;
    offset += whole;
    for (const line of fresh.toString("utf8", 0, whole).split("\n")) {
      const part = line.includes("token") ? sessionLog.part(fields(parsed(line))) : undefined;
      if (part) parts.set(part.id, part.usage);
    }
    return addUsage(parts.values());
  };
}

/** Returns no bytes if the file cannot be read, since the CLI may remove it at any time. */
function readFrom(path: string, offset: number): Buffer {
  let fd: number | undefined;
  try {
    fd = openSync(path, "r");
    const bytes = Buffer.allocUnsafe(Math.max(0, fstatSync(fd).size - offset));
    return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, offset));
  } catch {
    return Buffer.alloc(0);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

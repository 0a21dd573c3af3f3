import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { expect } from "vitest";
import type { Result, Sandbox } from "../support/pawl.ts";

export const SECRET = 'kumquat/7 "zebra"+é&marzipan';
export const ref = (name: string) => `\${secret:${name}}`;

/** Each word of the secret survives JSON and URL encoding, and one of the three others survives base64. */
const TRACES = ["kumquat", "zebra", "marzipan"].concat(
  [0, 1, 2].map((skip) =>
    Buffer.from(SECRET)
      .subarray(skip, skip + 12)
      .toString("base64"),
  ),
);

export function tracesIn(text: string) {
  return TRACES.filter((trace) => text.includes(trace));
}

/** Looks through all that Pawl wrote, git's compressed objects too, and all that it printed. */
export function expectNoTrace(box: Sandbox, ...results: Result[]) {
  const files = readdirSync(box.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.length).toBeGreaterThan(0);
  for (const { parentPath, name } of files) {
    const bytes = readFileSync(join(parentPath, name));
    const text = String(/objects\/\w\w$/.test(parentPath) ? inflateSync(bytes) : bytes);
    expect(tracesIn(text), join(parentPath, name)).toEqual([]);
  }
  for (const { stdout, stderr } of results) expect(tracesIn(stdout + stderr)).toEqual([]);
}

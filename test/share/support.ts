import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { expect, onTestFinished } from "vitest";
import { createApp } from "../../src/runs/index.ts";
import { built, type Sandbox } from "../support/pawl.ts";

export const skill = (name: string, body = "Do it well.") =>
  `---\nname: ${name}\ndescription: How to ${name}\n---\n\n${body}\n`;

/** Pawl's operations in this process, as if called in the sandbox. */
export function appIn(box: Sandbox, cwd = ".", env = {}) {
  const app = createApp({ cwd: box.path(cwd), env: { ...box.env, ...env }, supervisor: built("supervisor") });
  onTestFinished(() => app.close());
  return app;
}

/** Commits these files to the repository `../team`, and gives its URL and the commit. */
export async function publish(box: Sandbox, files: Record<string, string>, before = "true") {
  box.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`../team/${name}`, text])));
  const script = `git init -q -b main && ${before} && git add -A && git commit -qm next && git rev-parse HEAD`;
  const { code, stdout, stderr } = await box.sh(script, { cwd: "../team" });
  expect(code, stderr).toBe(0);
  return { url: `file://${box.path("../team")}`, commit: stdout.trim() };
}

export type Member = string | { type: "SymbolicLink" | "Link" | "FIFO" | "File"; linkpath?: string; size?: number };

/** A gzipped tar with exactly these entries, however wrong they are. */
export function tarball(members: Record<string, Member>) {
  const blocks = Object.entries(members).flatMap(([path, member]) => {
    const body = Buffer.from(typeof member === "string" ? member : "");
    const facts = typeof member === "string" ? { type: "File" as const } : member;
    const block = Buffer.alloc(512);
    new Header({ path, mode: 0o644, size: body.length, mtime: new Date(0), ...facts }).encode(block);
    return [block, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** A server on loopback, and its URL. */
export async function listen(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

// Scratch projects that have the sandbox. Every file, socket and server that a test tries to reach is its own.
import { once } from "node:events";
import { existsSync, symlinkSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { type Sandbox, sandbox, workflow } from "../support/pawl.ts";

export function install(box: Sandbox, ...programs: string[]) {
  for (const program of programs) {
    const path = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, program));
    if (!path.some(existsSync)) throw new Error(`These tests need ${program} on PATH.`);
    symlinkSync(path.find(existsSync) as string, join(box.bin, program));
  }
}

export async function sh(box: Sandbox, script: string) {
  const { code, stdout, stderr } = await box.sh(`set -e; ${script}`);
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

export async function repository(files: Record<string, string> = {}) {
  const box = sandbox({ "a.txt": "a\n", ...files });
  install(box, "bwrap");
  await sh(box, "git init -qb main; git add .; git commit -qm start");
  return box;
}

/** Runs a script as a workflow's one sandboxed step. */
export async function inside(box: Sandbox, run: string, keys: object = {}) {
  box.write({ "../work.md": workflow({ steps: [{ id: "work", run, permissions: "sandbox", ...keys }] }) });
  const result = await box.run("run", "../work.md", "--json");
  return { ...result.json, stderr: result.stderr };
}

/** A server that notes each request. It listens on a port of loopback, or on a socket at `path`. */
export async function site(path?: string, answer: RequestListener = (_, response) => void response.end("served")) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url ?? "");
    answer(request, response);
  });
  await once(path ? server.listen(path) : server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { server, requests, port: (server.address() as AddressInfo).port };
}

/** `get direct <url>`, `get proxy <url>`, `get tunnel <url>` or `get socket <path>` prints the answer, or why there is none. */
export const GET = `#!/usr/bin/env node
const { request } = require("node:http");
const [how, target] = process.argv.slice(2);
const show = (response) => response.setEncoding("utf8").on("data", (text) => console.log(response.statusCode, text.trim()));
const send = (...given) => request(...given).on("response", show).on("error", ({ code }) => console.log(code)).end();
if (how === "direct") send(target);
else if (how === "socket") send({ socketPath: target });
else if (how === "proxy") send(process.env.HTTP_PROXY, { path: target });
else
  send(process.env.HTTPS_PROXY, { method: "CONNECT", path: new URL(target).host }).on("connect", ({ statusCode }, socket) =>
    statusCode === 200 ? send(target, { createConnection: () => socket }) : (console.log(statusCode), socket.destroy()),
  );
`;

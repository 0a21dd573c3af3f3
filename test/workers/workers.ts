import { randomUUID } from "node:crypto";
import pg from "pg";
import { inject } from "vitest";
import { type Sandbox, until } from "../support/pawl.ts";

/** Starts a worker, and returns once it serves. */
export async function startWorker(box: Sandbox, ...args: string[]) {
  const worker = box.start("worker", ...args);
  await until(() => worker.stderr.includes(" serving ") || worker.child.exitCode !== null);
  if (worker.child.exitCode !== null) throw new Error(worker.stderr);
  return worker;
}

/** Puts `w.md` on a queue, and gives the run's id. */
export async function submit(box: Sandbox, queue = "default"): Promise<string> {
  return (await box.json("run", "w.md", "--queue", queue, "--detach")).id;
}

/** The run, once it has this status. */
export function reaches(box: Sandbox, id: string, status: string) {
  return until(async () => {
    const run = await box.json("status", id);
    return run.status === status && run;
  }, 60_000);
}

export async function query(url: string, sql: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Gives the sandboxes one new database of the tests' cluster. Each keeps its own files, as a machine does. */
export async function share(...boxes: Sandbox[]) {
  const name = `cli_${randomUUID().slice(0, 8)}`;
  await query(inject("postgres"), `CREATE DATABASE ${name}`);
  const url = inject("postgres").replace(/\w+$/, name);
  for (const box of boxes) box.env.PAWL_DATABASE_URL = url;
  return url;
}

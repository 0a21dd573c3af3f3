// The kernel's suite is written once. It runs on SQLite, and on PostgreSQL when a cluster is provided.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { expect, inject, onTestFinished } from "vitest";
import { openSqlite } from "../../src/base/sqlite.ts";
import { Kernel, type KernelOptions, type Workflow } from "../../src/kernel/index.ts";
import { type Event, type Handle, type OpenOptions, open, type WorkerOptions } from "../../src/sdk/index.ts";
import type { AnyWorkflow } from "../../src/sdk/types.ts";
import { until } from "../support/pawl.ts";

export const postgres = inject("postgres");

export const ONCE = { maximumAttempts: 1 };
export const AT_ONCE = { initialInterval: 0 };

/** Tables that one test has to itself. */
export class Place {
  readonly database: string;
  readonly tablePrefix = `t${randomUUID().slice(0, 8)}_`;

  constructor(url = postgres) {
    if (url) this.database = url;
    else {
      const folder = mkdtempSync(join(tmpdir(), "pawl-kernel-"));
      onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
      this.database = join(folder, "app.db");
    }
  }

  /** One statement, on a connection of its own. `@name` is a table of this place. */
  async sql(given: string): Promise<any[]> {
    const text = given.replaceAll("@", this.tablePrefix);
    if (postgres) {
      const client = new pg.Client(this.database);
      await client.connect();
      return (await client.query(text).finally(() => client.end())).rows;
    }
    const handle = openSqlite(this.database);
    try {
      return handle.prepare(text).all();
    } finally {
      handle.close();
    }
  }

  /** Each is what another process would have. An error that a worker reports fails the test. */
  async open(workflows: AnyWorkflow[] = [], options: Partial<OpenOptions> = {}) {
    const pawl = await open({ ...this, workflows, ...options });
    const errors: unknown[] = [];
    const workers: ReturnType<typeof pawl.worker>[] = [];
    const startWorker = pawl.worker.bind(pawl);
    pawl.worker = (given) => {
      const worker = startWorker({ onError: (error) => errors.push(error), ...given });
      workers.push(worker);
      return worker;
    };
    onTestFinished(async () => {
      await Promise.all(workers.map((worker) => worker.stop({ abort: true })));
      await pawl.close();
      expect(errors).toEqual([]);
    });
    return pawl;
  }

  async serve(workflows: AnyWorkflow[], options?: WorkerOptions) {
    const pawl = await this.open(workflows);
    return Object.assign(pawl, { serving: pawl.worker(options) });
  }

  /** What the command line builds on. */
  kernel(options: Partial<KernelOptions> = {}) {
    const kernel = new Kernel({ ...this, ...options });
    onTestFinished(() => kernel.close());
    return kernel;
  }
}

/** A workflow that may use the interpreter's options, which those of `defineWorkflow` are refused. */
export const internal = (name: string, body: Workflow["body"]): Workflow => ({ name, body });

/** A Pawl with no worker, in a place of its own. */
export const alone = (options?: Partial<OpenOptions>) => new Place().open([], options);

/** A Pawl with a worker, in a place of its own. */
export const served = (...workflows: AnyWorkflow[]) => new Place().serve(workflows);

/** Holds a step until the test opens it, or the step is aborted. */
export class Latch {
  arrivals = 0;
  readonly aborts: any[] = [];
  open = () => {};
  readonly #opened = new Promise<void>((resolve) => {
    this.open = resolve;
  });

  readonly hold = ({ signal }: { signal: AbortSignal }) => {
    this.arrivals++;
    return new Promise<void>((resolve, reject) => {
      const abort = () => {
        this.aborts.push(signal.reason);
        reject(signal.reason);
      };
      signal.addEventListener("abort", abort);
      this.#opened.then(resolve).then(() => signal.removeEventListener("abort", abort));
    });
  };

  reached(count = 1) {
    return until(() => this.arrivals >= count);
  }
}

export function reaches(handle: Handle, status: string) {
  return until(async () => (await handle.status()) === status);
}

export async function feed(handle: Handle, type?: string) {
  const events: Event[] = [];
  for await (const event of handle.events({ follow: false })) events.push(event);
  return events.filter((event) => type === undefined || event.type === type) as (Event & { data: any })[];
}

export async function namesOf(handle: Handle, type: string) {
  return (await feed(handle, type)).map(({ name }) => name);
}

/** The error of a promise that must reject. */
export function refusal(promise: Promise<unknown>): Promise<any> {
  return promise.then(
    (value) => expect.fail(`It gave ${JSON.stringify(value)}`),
    (error) => error,
  );
}

export function fail(error: unknown = new Error("broken")): never {
  throw error;
}

export const range = (length: number) => Array.from({ length }, (_none, index) => index);

// A stand-in for a PostgreSQL server and the `pg` pool, under the real driver and its optimistic writer. Statements take
// time to arrive and to be answered, and interleave freely, but nothing else runs while a transaction is open. So there are
// no row locks here. SQLite executes the statements, in its own spelling.
import { EventEmitter } from "node:events";
import { DATABASE_NOW } from "../../src/kernel/store/postgres/clock.ts";
import type { Database } from "./database.ts";
import { isSave, runSave, serverError } from "./saves.ts";
import type { Process, World } from "./world.ts";

const IDLE_IN_TRANSACTION_MS = 5000;

interface Session {
  process: Process;
  isBroken?: boolean;
  /** To be sent when it commits. */
  hints: string[];
}

interface Request {
  session: Session;
  text: string;
  values: any[];
  answer(rows: unknown[] | Error): void;
}

export class Postgres {
  /** Until when each process cannot reach the server. */
  readonly cutOff = new Map<Process, number>();
  /** How many of the next statements inside transactions are to meet a deadlock. */
  deadlocks = 0;
  readonly #world: World;
  readonly #database: Database;
  readonly #listeners = new Map<Process, EventEmitter>();
  readonly #waiting: Request[] = [];
  #open: Session | undefined;

  constructor(world: World, database: Database) {
    this.#world = world;
    this.#database = database;
  }

  poolFor(process: Process) {
    const listeners = this.#listeners;
    const nothing = async (): Promise<void> => {};
    return {
      totalCount: 0,
      options: {},
      query: (statement) => this.#send({ process, hints: [] }, statement),
      connect: async () => {
        const session = { process, hints: [] };
        const release = (destroy): unknown => destroy && this.#travel(() => this.#break(session));
        return { query: (statement) => this.#send(session, statement), on() {}, off() {}, release };
      },
      Client: class extends EventEmitter {
        connect = nothing;
        end = nothing;
        unref = nothing;
        query = async () => void listeners.set(process, this);
      },
    };
  }

  /** The system closes a dead process's connections. What it had sent still arrives. */
  hangUp(process: Process): void {
    this.#world.after(5, this.#world.nature, () => this.#open?.process === process && this.#break(this.#open));
  }

  #travel(arrive: () => void, to = this.#world.nature): void {
    this.#world.after(0.05 + this.#world.random.next() ** 4 * 2, to, arrive);
  }

  #send(session: Session, { text, values = [] }): Promise<{ rows: unknown[] }> {
    return new Promise((resolve, reject) => {
      const { process } = session;
      const answer: Request["answer"] = (rows) =>
        this.#travel(() => (rows instanceof Error ? reject(rows) : resolve({ rows })), process);
      if (Number(this.cutOff.get(process)) > this.#world.now) answer(new Error("connect ECONNREFUSED"));
      else if (process.isAlive) this.#travel(() => this.#arrive({ session, text, values, answer }));
    });
  }

  #arrive(request: Request): void {
    if (request.session.isBroken) request.answer(broken());
    else if (this.#open && this.#open !== request.session) this.#waiting.push(request);
    else this.#serve(request);
  }

  #serve(request: Request): void {
    const { session, text, answer } = request;
    if (text.startsWith("BEGIN")) {
      this.#begin(session);
      this.#world.after(IDLE_IN_TRANSACTION_MS, this.#world.nature, () => this.#break(session));
      answer([]);
    } else if (text === "COMMIT") this.#commit(request, []);
    else if (text === "ROLLBACK") {
      this.#end(session, false);
      answer([]);
    } else if (this.#open && this.deadlocks > 0 && this.deadlocks--) answer(serverError("40P01"));
    else if (this.#open || text.startsWith("SELECT")) answer(this.#execute(request));
    else {
      this.#begin(session);
      const rows = this.#execute(request);
      if (!(rows instanceof Error)) return void this.#commit(request, rows);
      this.#end(session, false);
      answer(rows);
    }
  }

  #execute({ session, text, values }: Request): unknown[] | Error {
    const now = this.#world.clockOf(this.#world.nature);
    if (isSave(text)) {
      const saved = runSave(this.#database, text, values, session.hints);
      if (saved === true) return [{ now }];
      this.#world.count(saved ? "PostgreSQL saves barred" : "PostgreSQL saves refused as stale");
      return saved || [];
    }
    if (/^SET |to_regclass/.test(text)) return [{}];
    if (!text.includes(DATABASE_NOW)) return this.#database.query(text, ...values);
    if (text.includes("pawl_receipts")) this.#world.count("PostgreSQL receipts asked for");
    const sql = text.replace(DATABASE_NOW, () => `$${values.length + 1}`).replaceAll("::bigint", "");
    return this.#database.query(sql, ...values, now);
  }

  #commit(request: Request, rows: unknown[]): void {
    const { session, text, answer } = request;
    const fate = this.#database.fate(session.process);
    answer(fate ? broken() : rows);
    if (fate !== "late") return void this.#end(session, fate !== "lost");
    // The writer has been told that its connection broke, and what it sent is still on its way.
    const straggler = { ...request, session: { ...session }, answer() {} };
    if (text === "COMMIT") this.#open = straggler.session;
    else this.#end(session, false);
    this.#world.after(this.#world.random.span(100), this.#world.nature, () => this.#arrive(straggler));
  }

  #begin(session: Session): void {
    this.#open = session;
    this.#database.begin();
  }

  #break(session: Session): void {
    session.isBroken = true;
    this.#end(session, false);
  }

  #end(session: Session, commits: boolean): void {
    if (this.#open !== session) return;
    this.#open = undefined;
    const hints = session.hints.splice(0);
    if (commits) this.#database.commit(session.process);
    else this.#database.rollBack();
    for (const payload of commits ? hints : []) {
      for (const [process, listener] of this.#listeners) {
        // Hints may be lost.
        if (this.#world.random.chance(0.9)) this.#travel(() => listener.emit("notification", { payload }), process);
      }
    }
    for (const request of this.#waiting.splice(0)) this.#arrive(request);
  }
}

function broken(): Error {
  return new Error("Connection terminated unexpectedly");
}

import { setMaxListeners } from "node:events";
import { PawlError } from "../../base/errors.ts";
import { markStopped } from "../state/commands.ts";
import { stepsBehind, toFailure } from "../state/errors.ts";
import { decode, encode, type RunEvent, type StopBody } from "../state/events.ts";
import { History } from "../state/history.ts";
import { release } from "../state/owner.ts";
import { readEvents, treeUsage } from "../state/reads.ts";
import type { Run } from "../state/run.ts";
import type { RunApi, Workflow } from "../workflow.ts";
import { Delivery } from "./delivery.ts";
import type { Group } from "./group.ts";
import { Journal } from "./journal.ts";
import { createSteps } from "./steps.ts";
import { Waits } from "./waits.ts";

const PAGE = 2000;

/** How long aborted steps have to end before the run is let go without them. */
const ABORT_GRACE_MS = 15_000;

type Ending = StopBody | "released" | "parked";

/** One process's turn at one run: from its claim until it stops, parks, or is taken away. */
export class Execution {
  readonly run: Run;
  readonly group: Group;
  readonly history = new History();
  readonly journal: Journal;
  readonly waits: Waits;
  readonly delivery: Delivery;
  /** Recorded failures that the workflow has not been given. Nothing has gone past them, so a resume reopens them. */
  readonly unseenFailures = new Set<string>();
  readonly children = new Set<Execution>();
  /** Resolves, and never rejects, when this process has finished with the run. */
  readonly ended: Promise<void>;
  readonly #controller = new AbortController();
  #attempts = 0;
  #whenNoAttempts: (() => void) | undefined;
  #ending = false;
  #end: (how: Ending) => void = () => {};

  constructor(run: Run, workflow: Workflow, group: Group) {
    this.run = run;
    this.group = group;
    this.waits = new Waits(group);
    this.delivery = new Delivery(group);
    this.journal = new Journal(run, group, {
      mail: (event) => this.#receive(event),
      lost: () => this.#lose(),
    });
    setMaxListeners(0, this.signal);
    this.ended = new Promise<Ending>((resolve) => {
      this.#end = resolve;
    })
      .then((how) => group.busyWith(this.#finish(how)))
      .catch((error) => group.fail(error));
    this.#execute(workflow).catch((error) => group.fail(error));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Once this is true, no step or attempt starts. */
  get isEnding(): boolean {
    return this.#ending;
  }

  /** Keeps the run from parking or ending, until the function that it returns is called. */
  beginAttempt(): () => void {
    this.#attempts++;
    this.group.enter();
    return () => {
      if (--this.#attempts === 0) this.#whenNoAttempts?.();
      this.group.leave();
    };
  }

  /** Ends the steps in flight. That is not a result: nothing is recorded for them, and no attempt is used. */
  abort(reason: unknown): void {
    this.#close("released");
    this.#controller.abort(reason);
    for (const child of this.children) child.abort(reason);
  }

  parked(): void {
    this.#close("parked");
  }

  fail(error: unknown): void {
    const failure = toFailure(error);
    this.#close({
      type: failure.blocked ? "run.blocked" : "run.failed",
      data: { error: failure, reopen: stepsBehind(error) },
    });
  }

  #lose(): void {
    this.abort(new PawlError("LEASE_LOST", `Run ${this.run.id} was canceled, or taken by another process`));
  }

  #close(how: Ending): void {
    this.#ending = true;
    this.delivery.close();
    this.waits.closeAll();
    this.#end(how);
  }

  async #execute(workflow: Workflow): Promise<void> {
    for (let after = 0; after < this.run.seq; after += PAGE) {
      const range = { after, limit: Math.min(PAGE, this.run.seq - after), values: true };
      for (const event of await this.group.store.read(readEvents(this.run.id, range))) this.history.apply(event);
    }
    try {
      const input = decode(this.history.input) as never;
      const output = await workflow.body({ input, step: createSteps(this), run: this.#runApi() });
      this.#close({ type: "run.completed", value: encode(output) });
    } catch (error) {
      this.fail(error);
    }
  }

  #runApi(): RunApi {
    const { run, group, history, journal } = this;
    return {
      id: run.id,
      parent: run.parent,
      resumes: history.resumes.map(decode),
      stops: history.stops,
      usage: () => group.busyWith(group.store.read(treeUsage(run.id))),
      hasNote: (name) => history.notes.has(name),
      note(name, data, value) {
        history.notes.add(name);
        journal.mention({ type: "note", name, data, value: encode(value) });
      },
    };
  }

  #receive(event: RunEvent): void {
    this.history.apply(event);
    if (event.type === "signal") this.waits.wake("signal", event.name);
    if (event.type === "child.stopped") this.waits.wake("child", event.name);
  }

  async #finish(how: Ending): Promise<void> {
    if (how === "parked") return;
    // A run that fails lets its other steps finish, and keeps their results. One that completes has no use for them.
    const completed = how !== "released" && how.type === "run.completed";
    if (completed && this.#attempts > 0) this.#controller.abort(new PawlError("RUN_ENDED", "The run has completed"));
    await this.#attemptsEnded();
    if (how !== "released" && (completed || !this.signal.aborted) && (await this.#stop(how))) return;
    this.#lose();
    await Promise.all(Array.from(this.children, (child) => child.ended));
    await this.journal.flush();
    await this.group.store.write((now) => release(this.journal.position, now));
  }

  /** False when the lease was lost first. */
  #stop(event: StopBody): Promise<boolean> {
    if (event.data) event.data.reopen = [...new Set([...event.data.reopen, ...this.unseenFailures])];
    return this.journal.seal(event, (now) => markStopped(this.run, event.type, now));
  }

  async #attemptsEnded(): Promise<void> {
    if (this.#attempts === 0) return;
    let cancelGrace: (() => void) | undefined;
    const startGrace = (): void => {
      cancelGrace = this.group.clock.after(ABORT_GRACE_MS, () => this.#whenNoAttempts?.());
    };
    if (this.signal.aborted) startGrace();
    else this.signal.addEventListener("abort", startGrace);
    await new Promise<void>((resolve) => {
      this.#whenNoAttempts = resolve;
    });
    this.signal.removeEventListener("abort", startGrace);
    cancelGrace?.();
  }
}

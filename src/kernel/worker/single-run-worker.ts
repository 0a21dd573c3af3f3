import { Alarm } from "../../base/alarm.ts";
import { PawlError } from "../../base/errors.ts";
import type { KernelContext } from "../runtime/context.ts";
import { Group } from "../runtime/group.ts";
import type { GroupHost } from "../runtime/host.ts";
import { type Claim, claim } from "../state/claims.ts";
import { getRun } from "../state/reads.ts";
import { type Claimant, isHeld, isStopped, type Run, workflowKey } from "../state/run.ts";
import type { Workflow } from "../workflow.ts";
import { lingerBriefly } from "./linger.ts";
import { ReconnectDeadline } from "./reconnect-deadline.ts";
import type { SingleRunRegistry } from "./single-run-registry.ts";

/** A worker for one run. It executes the run whenever it is due and no other process holds it, until the run stops. */
export class SingleRunWorker {
  readonly ended: Promise<void>;
  readonly #context: KernelContext;
  readonly #registry: SingleRunRegistry;
  #workflow: Workflow;
  readonly #reconnect = new ReconnectDeadline();
  readonly #claimant: Claimant;
  readonly #alarm = new Alarm();
  #group: Group | undefined;
  #stopping = false;

  constructor(context: KernelContext, registry: SingleRunRegistry, id: string, workflow: Workflow, claimed?: Claim) {
    this.#context = context;
    this.#registry = registry;
    this.#workflow = workflow;
    this.#claimant = this.#reconnect.applyTo(context.claimant);
    this.ended = this.#run(id, claimed);
  }

  get isBusy(): boolean {
    return this.#group ? this.#group.isBusy : !this.#alarm.isQuiet;
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    this.#alarm.ring();
    this.#group?.drain();
    await this.ended.catch(() => {});
  }

  async #run(id: string, first: Claim | undefined): Promise<void> {
    const { store } = this.#context;
    let run = first?.run;
    const changed = (stored: Run): void => {
      run = stored;
      this.#alarm.ring();
    };
    const unwatch = store.watcher.watchRun(id, { changed }, { checkNow: false });
    try {
      if (first) await this.#execute(first);
      if (!run || !isStopped(run.status)) run = await store.read(getRun(id));
      while (!this.#stopping && !isStopped(run.status)) {
        await this.#serve(run);
        run = await store.read(getRun(id));
      }
    } finally {
      unwatch();
      await this.#registry.leave(id, this);
    }
  }

  async #serve(run: Run): Promise<void> {
    const { store, clock } = this.#context;
    this.#reconnect.noteReply();
    const left = run.owner === null ? (run.dueAt ?? Number.POSITIVE_INFINITY) - clock.now() : 0;
    const claimant = this.#claimant;
    if (left <= 0 && !isHeld(run, claimant, clock.now())) {
      this.#workflow = this.#codeFor(run);
      const claimed = await store.write(function* (tx) {
        return yield* claim(tx, yield* tx.get(run.id), claimant);
      });
      return claimed && this.#execute(claimed);
    }
    this.#registry.enter(run.id, this);
    const cancelTimer = left > 0 && Number.isFinite(left) ? clock.after(left, () => this.#alarm.ring()) : undefined;
    // Neither an owner's death nor a jump of a shared database's clock changes the run, so both need polling.
    const mustPoll = run.owner !== null || (cancelTimer && store.isShared);
    await this.#alarm.wait(mustPoll ? store.pollMs : undefined);
    cancelTimer?.();
  }

  /** An idempotency key may name a run that began in another version. */
  #codeFor({ id, workflow: name, version }: Run): Workflow {
    const kind = workflowKey({ name, version });
    const workflow = workflowKey(this.#workflow) === kind ? this.#workflow : this.#context.workflows.get(kind);
    if (workflow) return workflow;
    throw new PawlError("WORKFLOW_UNKNOWN", `Run ${id} needs version ${version} of ${name}, which is not known here`, {
      hint: "Keep the old version among the workflows until its runs have ended.",
    });
  }

  async #execute(claimed: Claim): Promise<void> {
    const host: GroupHost = {
      claimant: this.#claimant,
      linger: lingerBriefly(this.#context.clock),
      beforePark: () => this.#registry.enter(claimed.run.id, this),
    };
    this.#group = new Group(this.#context, host, claimed, this.#workflow);
    if (this.#stopping) this.#group.drain();
    await this.#group.ended.finally(() => (this.#group = undefined));
  }
}

// Keeps one workspace's sync state up to date with its files.
import { hostname } from "node:os";
import { messageOf, PawlError } from "../../base/errors.ts";
import { Semaphore } from "../../base/semaphore.ts";
import { type SharedStore, type SyncState, updateSyncState } from "./shared-store.ts";
import type { CheckpointTransfer } from "./transfer.ts";

/** What all the workspaces of one run on this machine share. */
export interface TravelContext {
  shared: SharedStore;
  transfer: CheckpointTransfer;
  epoch: number;
  holder: string;
  syncArtifacts(): Promise<void>;
}

/** Throws if the newest files could not be sent, since another machine must not continue from older ones. */
export function refuseIfStuck({ stuck }: SyncState): void {
  if (stuck) throw new PawlError(stuck.code, stuck.message, { hint: stuck.hint });
}

export class Publisher {
  readonly #context: TravelContext;
  readonly #name: string;
  /** Sends the current files, and returns their checkpoint. */
  readonly #sendFiles: () => Promise<string>;
  readonly #exclusive = new Semaphore(1);
  #isStuck: boolean;

  constructor(context: TravelContext, name: string, synced: SyncState | undefined, sendFiles: () => Promise<string>) {
    this.#context = context;
    this.#name = name;
    this.#sendFiles = sendFiles;
    this.#isStuck = synced?.stuck !== undefined;
  }

  update(changes: Partial<SyncState>): Promise<void> {
    const { shared, epoch, holder } = this.#context;
    return updateSyncState(shared, this.#name, { ...changes, epoch, holder });
  }

  async publish(): Promise<void> {
    const failure = await this.#attempt();
    if (failure) throw failure;
  }

  /** A failure to send does not discard the work's result. It is recorded, and stops the next work on any machine. */
  async afterWork(): Promise<void> {
    await this.#attempt();
  }

  async beforeWork(): Promise<void> {
    if (this.#isStuck) await this.publish();
  }

  async #attempt(): Promise<unknown> {
    await this.#exclusive.acquire();
    try {
      let [checkpoint, failure]: [string?, unknown?] = [];
      try {
        checkpoint = await this.#sendFiles();
      } catch (error) {
        failure = error;
      }
      this.#isStuck = checkpoint === undefined;
      await this.update(checkpoint === undefined ? { stuck: stuckOn(failure) } : { checkpoint, stuck: undefined });
      return failure;
    } finally {
      this.#exclusive.release();
    }
  }
}

function stuckOn(error: unknown): SyncState["stuck"] {
  return {
    code: error instanceof PawlError ? error.code : "MACHINE_FAULT",
    message: `The run's newest files are only on ${hostname()}. ${messageOf(error)}`,
    hint: `Fix that on ${hostname()}, and resume while only its worker serves the queue.`,
  };
}

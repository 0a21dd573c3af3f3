// Keeps one workspace's slot in step with its files.
import { hostname } from "node:os";
import { messageOf, PawlError } from "../../base/errors.ts";
import { Semaphore } from "../../base/semaphore.ts";
import type { Courier } from "./courier.ts";
import { type Depot, type Slot, updateSlot } from "./depot.ts";

/** What all the workspaces of one run on this machine share. */
export interface Stay {
  depot: Depot;
  courier: Courier;
  epoch: number;
  holder: string;
  syncArtifacts(): Promise<void>;
}

/** Another machine must not go on from older files than the run's results were made with. */
export function refuseIfStuck({ stuck }: Slot): void {
  if (stuck) throw new PawlError(stuck.code, stuck.message, { hint: stuck.hint });
}

export class Publisher {
  readonly #stay: Stay;
  readonly #name: string;
  /** Sends the files as they are now, and gives their checkpoint. */
  readonly #sendFiles: () => Promise<string>;
  readonly #exclusive = new Semaphore(1);
  #isStuck: boolean;

  constructor(stay: Stay, name: string, slot: Slot | undefined, sendFiles: () => Promise<string>) {
    this.#stay = stay;
    this.#name = name;
    this.#sendFiles = sendFiles;
    this.#isStuck = slot?.stuck !== undefined;
  }

  update(changes: Partial<Slot>): Promise<void> {
    const { depot, epoch, holder } = this.#stay;
    return updateSlot(depot, this.#name, { ...changes, epoch, holder });
  }

  async publish(): Promise<void> {
    const fault = await this.#attempt();
    if (fault) throw fault;
  }

  /** Files that cannot travel do not cost work its result. They stop whatever comes next, here or elsewhere. */
  async afterWork(): Promise<void> {
    await this.#attempt();
  }

  async beforeWork(): Promise<void> {
    if (this.#isStuck) await this.publish();
  }

  async #attempt(): Promise<unknown> {
    await this.#exclusive.acquire();
    try {
      let [checkpoint, fault]: [string?, unknown?] = [];
      try {
        checkpoint = await this.#sendFiles();
      } catch (error) {
        fault = error;
      }
      this.#isStuck = checkpoint === undefined;
      await this.update(checkpoint === undefined ? { stuck: stuckOn(fault) } : { checkpoint, stuck: undefined });
      return fault;
    } finally {
      this.#exclusive.release();
    }
  }
}

function stuckOn(error: unknown): Slot["stuck"] {
  return {
    code: error instanceof PawlError ? error.code : "MACHINE_FAULT",
    message: `The run's newest files are only on ${hostname()}. ${messageOf(error)}`,
    hint: `Fix that on ${hostname()}, and resume while only its worker serves the queue.`,
  };
}

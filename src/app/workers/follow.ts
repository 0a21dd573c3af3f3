import { setTimeout as sleep } from "node:timers/promises";
import { isStopped } from "../../kernel/index.ts";
import type { DriveOptions } from "../drive.ts";
import { briefsIn, questionsIn } from "../inspect/asks.ts";
import { Watch } from "../inspect/watch.ts";
import type { Session } from "../session.ts";
import type { RunView } from "../views.ts";

const LOOK_MS = 300;

/** Waits while workers drive a run: until it stops, or needs an answer that nobody here can give. */
export async function followQueued({ kernel }: Session, id: string, { signal, attended }: DriveOptions): Promise<void> {
  const done = new AbortController();
  const ended = AbortSignal.any([done.signal, ...(signal ? [signal] : [])]);

  async function stopped(): Promise<void> {
    for await (const { run } of kernel.follow(id, ended)) if (isStopped(run.status)) return;
  }

  // A child that begins to wait changes nothing in its parent's row, so this has to be looked for.
  async function asks(): Promise<void> {
    const watch = new Watch(kernel, id, { since: Number.POSITIVE_INFINITY });
    let seen: number | undefined;
    const viewIfQuiet = async (): Promise<{ run: RunView } | undefined> => {
      const before = seen;
      seen = (await kernel.get(id)).seq;
      return seen === before ? watch.refresh() : undefined;
    };
    for (;;) {
      await sleep(LOOK_MS, undefined, { signal: ended });
      // The run goes on while the database is away, and so does this.
      const view = await viewIfQuiet().catch(() => undefined);
      if (view?.run.status !== "waiting" || view.run.next === null || view.run.unserved !== undefined) continue;
      if (!attended || (briefsIn(view.run).length > 0 && questionsIn(view.run).length === 0)) return;
    }
  }

  try {
    await Promise.race([stopped(), asks()]);
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    done.abort();
  }
}

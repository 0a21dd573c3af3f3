import { isStopped } from "../kernel/index.ts";
import { changes } from "../views/changes.ts";
import { briefsIn, questionsIn } from "../views/inspect/asks.ts";
import { NEAR_MS } from "../views/inspect/next.ts";
import { Watch } from "../views/inspect/watch.ts";
import type { RunView } from "../views/types.ts";
import type { NotifyNews } from "./notify/index.ts";
import type { Session } from "./session.ts";

export interface DriveOptions {
  signal?: AbortSignal;
  /** Someone is at the terminal, so a wait for a signal stays in the foreground. */
  attended: boolean;
  /** Waits while another process holds the run, where it would otherwise refuse. */
  joins?: boolean;
  tell?(news: NotifyNews): void;
}

const POLL_MS = 300;

/** Whether some wait in the tree is about to end by itself. */
function endsSoon({ steps }: RunView): boolean {
  return steps.some(
    ({ waitingFor, children = [] }) =>
      Date.parse(waitingFor?.until ?? "") - Date.now() <= NEAR_MS || children.some(endsSoon),
  );
}

/**
 * Resolves when the run needs an answer that nobody here can give. A child that begins to wait changes nothing in its
 * parent's row, so this has to be looked for.
 */
export async function untilStuck({ kernel }: Session, id: string, { signal, attended }: DriveOptions): Promise<void> {
  const watch = new Watch(kernel, id, { withoutEndedChildren: true });
  let seen: number | undefined;
  const viewIfQuiet = async (): Promise<RunView | undefined> => {
    const before = seen;
    seen = (await kernel.get(id)).seq;
    return seen === before ? (await watch.refresh()).run : undefined;
  };
  for await (const _ of changes(kernel, [id], { signal, minPauseMs: POLL_MS, everyMs: 1 })) {
    // The run goes on while the database is away, and so does this.
    const run = await viewIfQuiet().catch(() => undefined);
    if (run?.status !== "waiting" || run.next === null || run.unserved !== undefined) continue;
    if (briefsIn(run).length > 0 ? !attended || questionsIn(run).length === 0 : !attended && !endsSoon(run)) return;
  }
  signal?.throwIfAborted();
}

/** Waits while workers drive a run: until it stops, or is stuck. */
export async function followQueued(session: Session, id: string, { signal, attended }: DriveOptions): Promise<void> {
  const done = new AbortController();
  const ended = AbortSignal.any([done.signal, ...(signal ? [signal] : [])]);

  async function stopped(): Promise<void> {
    for await (const { run } of session.kernel.follow(id, ended)) if (isStopped(run.status)) return;
  }

  try {
    await Promise.race([stopped(), untilStuck(session, id, { signal: ended, attended })]);
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    done.abort();
  }
}

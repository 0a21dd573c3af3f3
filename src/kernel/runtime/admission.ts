import { isUnderWay } from "../state/history.ts";
import { leavePlace } from "../state/slots.ts";
import type { Write } from "../state/transaction.ts";
import type { AttemptOptions } from "../workflow.ts";
import type { OpenStep } from "./open-step.ts";

/** Leave to make one attempt. */
export interface Admission {
  /** Gives back the slot's place. It commits with the attempt's end; an abort ends the lease, which frees it too. */
  leave?: Write<void>;
  /** Gives back what the step's own `admit` took. */
  release?(): void;
}

/** Waits for a seat in the worker, a place in the slot and the step's own `admit`, at a moment when the slot is not paused. */
export async function admit(step: OpenStep, options: AttemptOptions): Promise<Admission> {
  const { execution, name, facts } = step;
  const { group, journal, waits } = execution;
  const { slot } = options;
  for (;;) {
    const admission = await group.busyWith(gather(step, options));
    const until = slot && (await group.orFail(group.surroundings.slots.pause(slot.name)));
    if (!slot || until === undefined) return admission;
    await giveBack(step, admission);
    journal.mention({ type: "step.waiting", name, data: { ...facts, slot: slot.name, until } });
    await waits.open({ until }).woken;
  }
}

async function gather(step: OpenStep, { slot, admit: own }: AttemptOptions): Promise<Admission> {
  const { execution, name, record } = step;
  const { group } = execution;
  const admission: Admission = {};
  await group.host.takeSeat?.();
  if (slot?.limit !== undefined && Number.isFinite(slot.limit)) {
    const holder = { id: execution.run.id, epoch: execution.run.epoch, step: name };
    const taking = group.surroundings.slots.take(
      { name: slot.name, limit: slot.limit },
      holder,
      () => execution.mayAttempt,
    );
    if (await taking.catch((error) => group.fail(error))) admission.leave = (tx) => leavePlace(tx, slot.name, holder);
  }
  try {
    if (execution.mayAttempt) admission.release = await own?.({ isUnderWay: isUnderWay(record) });
    return admission;
  } catch (error) {
    await giveBack(step, admission);
    throw error;
  }
}

async function giveBack({ execution: { group } }: OpenStep, { leave, release }: Admission): Promise<void> {
  release?.();
  if (leave) await group.busyWith(group.store.write(leave)).catch((error) => group.fail(error));
}

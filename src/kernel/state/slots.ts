// A named slot caps the attempts in flight over all runs, and can be paused for all of them.
import { type Operation, query } from "./operation.ts";
import { type Claimant, isHeld, type Lease } from "./run.ts";
import { type Transaction, topicOf } from "./transaction.ts";

/** A place lasts as long as the lease under which it was taken, so a crash needs no clean-up. */
export interface Holder extends Lease {
  step: string;
}

interface Slot {
  holders: Holder[];
  /** The processes that found it full, oldest first, and when each last asked. */
  line: { owner: string; at: number }[];
}

/** A process that has not asked again for this long has left the line. */
const LINE_MS = 2000;

/** Makes the row if need be, and locks it. */
function* lockSlot(name: string): Operation<Slot> {
  const [row] = yield* query<{ state: string }>(
    `INSERT INTO pawl_slots (name, paused_until, state) VALUES ($1, 0, '{"holders":[],"line":[]}')
     ON CONFLICT (name) DO UPDATE SET state = pawl_slots.state RETURNING state`,
    name,
  );
  return JSON.parse((row as { state: string }).state);
}

function* saveSlot(name: string, slot: Slot): Operation<void> {
  yield* query("UPDATE pawl_slots SET state = $2 WHERE name = $1", name, JSON.stringify(slot));
}

/** Takes a place, or else joins the line, so that a busy process cannot keep the others out. */
export function* takePlace(
  tx: Transaction,
  { name, limit }: { name: string; limit: number },
  holder: Holder,
  claimant: Claimant,
): Operation<boolean> {
  const slot = yield* lockSlot(name);
  const { owner } = claimant;
  const line = slot.line.filter((each) => each.owner === owner || each.at > tx.now - LINE_MS);
  const found = line.findIndex((each) => each.owner === owner);
  const ahead = found === -1 ? line.length : found;
  const holders = slot.holders.length + ahead < limit ? slot.holders : yield* liveHolders(tx, slot.holders, claimant);
  const taken = holders.length + ahead < limit;
  line.splice(ahead, 1, ...(taken ? [] : [{ owner, at: tx.now }]));
  yield* saveSlot(name, { holders: taken ? [...holders, holder] : holders, line });
  return taken;
}

function* liveHolders(tx: Transaction, holders: Holder[], claimant: Claimant): Operation<Holder[]> {
  const live: Holder[] = [];
  for (const holder of holders) {
    const run = yield* tx.find(holder.id);
    if (run?.epoch === holder.epoch && isHeld(run, claimant, tx.now)) live.push(holder);
  }
  return live;
}

export function* leavePlace(tx: Transaction, name: string, { id, epoch, step }: Holder): Operation<void> {
  const { holders, line } = yield* lockSlot(name);
  const others = holders.filter((each) => each.id !== id || each.epoch !== epoch || each.step !== step);
  yield* saveSlot(name, { holders: others, line });
  tx.topics.add(topicOf("slot", name));
}

/** A pause is only ever made longer. */
export function* pauseSlot(name: string, until: number): Operation<void> {
  yield* lockSlot(name);
  yield* query("UPDATE pawl_slots SET paused_until = $2 WHERE name = $1 AND paused_until < $2", name, until);
}

export function* pausedUntil(name: string): Operation<number> {
  const [row] = yield* query<{ until: number }>("SELECT paused_until AS until FROM pawl_slots WHERE name = $1", name);
  return row?.until ?? 0;
}

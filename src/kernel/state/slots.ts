// A named slot caps the attempts in flight over all runs, and can be paused for all of them.
import { type Operation, query } from "./operation.ts";
import { type Claimant, isHeld, type Lease } from "./run.ts";
import { type Transaction, topicOf } from "./transaction.ts";

/** An attempt that holds a place. The place lasts as long as the run's lease, so a crash needs no cleanup. */
export interface Holder extends Lease {
  step: string;
}

export interface Pause {
  since: number;
  until: number;
  /** The message of the error that caused the pause. */
  reason: string;
  /** True if steps should only prefer their other services. A step with no other free service ignores the pause. */
  isAdvisory?: true;
}

interface Slot {
  /** The cause of the slot's latest pause. */
  cause?: Omit<Pause, "until">;
  holders: Holder[];
  /** The processes that found the slot full, oldest first, and when each last asked. */
  line: { owner: string; at: number }[];
}

/** A process that has not asked again for this long has left the line. */
const LINE_MS = 2000;

/** Locks the slot's row, creating it if needed. */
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
  yield* saveSlot(name, { ...slot, holders: taken ? [...holders, holder] : holders, line });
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
  const { holders, ...rest } = yield* lockSlot(name);
  const others = holders.filter((each) => each.id !== id || each.epoch !== epoch || each.step !== step);
  yield* saveSlot(name, { ...rest, holders: others });
  tx.topics.add(topicOf("slot", name));
}

/** Pauses a slot. An existing pause can be extended but never shortened. */
export function* pauseSlot(name: string, { until, ...cause }: Pause): Operation<void> {
  const slot = yield* lockSlot(name);
  const state = JSON.stringify({ ...slot, cause });
  yield* query(
    "UPDATE pawl_slots SET paused_until = $2, state = $3 WHERE name = $1 AND paused_until < $2",
    name,
    until,
    state,
  );
}

/** Ends the pause that began at `since`. A newer pause is left in force. */
export function* liftPause(name: string, since: number): Operation<void> {
  const { cause } = yield* lockSlot(name);
  if (cause?.since === since) yield* query("UPDATE pawl_slots SET paused_until = 0 WHERE name = $1", name);
}

interface PauseRow {
  until: number;
  state: string;
}

function toPause({ until, state }: PauseRow): Pause {
  // Version 0.1.0 stored no cause.
  return { since: 0, reason: "", ...(JSON.parse(state) as Slot).cause, until };
}

const PAUSES = "SELECT paused_until AS until, state FROM pawl_slots WHERE paused_until > $1";

export function* pauseOf(name: string, now: number): Operation<Pause | undefined> {
  const rows = yield* query<PauseRow>(`${PAUSES} AND name = $2`, now, name);
  return rows.map(toPause)[0];
}

export function* listPauses(now: number): Operation<Pause[]> {
  return (yield* query<PauseRow>(`${PAUSES} ORDER BY paused_until`, now)).map(toPause);
}

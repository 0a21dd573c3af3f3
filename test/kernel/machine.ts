// Single transitions, for tests that put them in an order which no real race reliably gives.
import { onTestFinished } from "vitest";
import { systemClock } from "../../src/base/clock.ts";
import { claim } from "../../src/kernel/state/claims.ts";
import { create } from "../../src/kernel/state/commands.ts";
import type { EventBody } from "../../src/kernel/state/events.ts";
import { owned } from "../../src/kernel/state/owner.ts";
import { claimDue, listPriorityLevels } from "../../src/kernel/state/queues.ts";
import { getRun } from "../../src/kernel/state/reads.ts";
import { type Claimant, type Lease, workflowKey } from "../../src/kernel/state/run.ts";
import { openDriver } from "../../src/kernel/store/open.ts";
import { Store } from "../../src/kernel/store/store.ts";
import { Place } from "./support.ts";

export const HOUR = 3_600_000;
const kinds = [workflowKey({ name: "flow" })];

/** A process on a machine of its own, so that only leases tell it of others. A negative lease is over as it begins. */
export function machine(
  place: Place,
  owner: string,
  { leaseMs = HOUR, isOwnerAlive = () => undefined }: Partial<Claimant> = {},
) {
  const store = new Store(openDriver(place.database, { prefix: place.tablePrefix, clock: systemClock, owner }));
  onTestFinished(() => store.close());
  const claimant = { owner, leaseMs, isOwnerAlive };
  return {
    store,
    claimant,
    get: (id: string) => store.read(getRun(id)),
    create: (id: string, more = {}) =>
      store.write(function* (tx) {
        return yield* tx.get(create(tx, { id, workflow: "flow", input: undefined, queue: "q", ...more }).id);
      }),
    claim: (id: string) =>
      store.write(function* (tx) {
        return (yield* claim(tx, yield* tx.get(id), claimant))?.run as Lease;
      }),
    async claimDue(takesSuspect = true) {
      const levels = await store.read(listPriorityLevels(["q"], kinds));
      const claims = await store.write((tx) => claimDue(tx, levels, { kinds, count: 9, takesSuspect }, claimant));
      return claims.map(({ run }) => run.id).sort();
    },
    /** False when the lease is lost. */
    append: (lease: Lease, event: EventBody = { type: "note", name: owner, data: null }) =>
      store.write(function* (tx) {
        const run = yield* owned(tx, lease);
        return run !== undefined && tx.append(run, event) > 0;
      }),
  };
}

export function pair(options?: Partial<Claimant>) {
  const place = new Place();
  return [machine(place, "first", options), machine(place, "second")];
}

import type { Claimant } from "../state/run.ts";
import type { Wait } from "./waits.ts";

/** The worker or caller that claimed a group's root run. */
export interface GroupHost {
  claimant: Claimant;
  /** Returns how many milliseconds an idle group stays in this process before it parks. */
  linger(idle: { waits: Wait[]; wakeAt: number | null; events: number }): number;
  /** The group calls this just before it queues the write that parks it. */
  beforePark?(): void;
  /** Lends the group's permit to other runs while the group is idle. */
  lendPermit?(): void;
  /** Takes the permit back if it was lent. The group calls this before each attempt. */
  takePermit?(): Promise<void> | undefined;
}

import type { Claimant } from "../state/run.ts";
import type { Wait } from "./waits.ts";

/** Whoever claimed a group's root. */
export interface Host {
  claimant: Claimant;
  /** With nothing to do but wait, how many milliseconds to stay in this process before parking. */
  linger(idle: { waits: Wait[]; wakeAt: number | null; events: number }): number;
  /** Called just before the write that parks the group is asked for. */
  beforePark?(): void;
  /** The group lingers, and needs no permit until it asks for one. */
  lendPermit?(): void;
  /** Asked before each attempt. */
  takePermit?(): Promise<void> | undefined;
}

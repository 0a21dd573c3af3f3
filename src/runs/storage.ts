import type { KernelOptions } from "../kernel/index.ts";

/** The settings, apart from the database, that all processes which share runs must agree on. */
export type Storage = Pick<KernelOptions, "tablePrefix" | "serializer">;

/** The diagnostics channel on which `open` publishes its storage to `pawl worker`, which is a separate copy of Pawl. */
export const OPENED = "pawl.opened";

export function hasOwnSerializer({ serializer = JSON }: Storage): boolean {
  return serializer !== JSON;
}

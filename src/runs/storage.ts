import type { KernelOptions } from "../kernel/index.ts";

/** What all the processes that share runs must agree on, beside the database. */
export type Storage = Pick<KernelOptions, "tablePrefix" | "serializer">;

/** The diagnostics channel on which `open` tells its storage, for `pawl worker`. The two are different copies of Pawl. */
export const OPENED = "pawl.opened";

export function hasOwnSerializer({ serializer = JSON }: Storage): boolean {
  return serializer !== JSON;
}

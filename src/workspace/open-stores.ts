import type { Store } from "./store/store.ts";

/** The open stores, by state folder. A process keeps one connection however many runs it executes. */
export const openStores = new Map<string, Store>();

export function closeStore(stateFolder: string): void {
  openStores.get(stateFolder)?.database.close();
  openStores.delete(stateFolder);
}

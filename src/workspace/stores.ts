import type { Store } from "./store/store.ts";

/** By state folder, so that a process has one connection however many runs it drives. */
export const openStores = new Map<string, Store>();

export function closeStore(stateFolder: string): void {
  openStores.get(stateFolder)?.database.close();
  openStores.delete(stateFolder);
}

import type { Caller } from "../../../project/files.ts";
import type { SyncResult } from "../../share/sync.ts";
import type { AddedView, BundleView, Update, UpdateOptions } from "./bundles.ts";
import type { PackResult } from "./pack.ts";
import type { Review } from "./review.ts";
import type { SyncOptions } from "./sync.ts";

export interface ShareOperations {
  addBundle(source: string, options: { name?: string; user?: boolean }): Promise<AddedView>;
  installBundles(): Promise<BundleView[]>;
  updateBundles(names: string[], options: UpdateOptions): Promise<Update[]>;
  removeBundle(name: string): Promise<BundleView>;
  bundles(): Promise<BundleView[]>;
  pack(what: string | undefined, output: string | undefined): Promise<PackResult>;
  sync(skills: string[], options: SyncOptions): Promise<SyncResult[]>;
  /** Allows exactly the files that the review holds. */
  trust(review: Review): Promise<void>;
}

export function shareOperations(caller: Caller): ShareOperations {
  const bundles = (): Promise<typeof import("./bundles.ts")> => import("./bundles.ts");
  return {
    addBundle: async (source, how) => (await bundles()).add(caller, source, how),
    installBundles: async () => (await bundles()).install(caller),
    updateBundles: async (names, how) => (await bundles()).update(caller, names, how),
    removeBundle: async (name) => (await bundles()).remove(caller, name),
    bundles: async () => (await bundles()).list(caller),
    pack: async (what, output) => (await import("./pack.ts")).pack(caller, what, output),
    sync: async (skills, how) => (await import("./sync.ts")).sync(caller, skills, how),
    trust: async (review) => (await import("./review.ts")).allow(caller, review),
  };
}

import type { Caller } from "../../project/files.ts";
import type { CuratedHit, CurateOptions, Hit, LoadedAsset, SearchOptions } from "./assets.ts";
import type { Listing } from "./browse.ts";
import type { EmbeddingsStatus, EnableOptions } from "./embeddings.ts";

export interface LibraryOperations {
  /** Returns the assets that best match keywords or a task, as they are on disk now. */
  search(query: string, options?: SearchOptions): Promise<Hit[]>;
  curate(task: string, options?: CurateOptions): Promise<CuratedHit[]>;
  show(ref: string): Promise<LoadedAsset>;
  browse(type: string | undefined, limit: number): Promise<Listing>;
  /** Returns the text of one of the other files that `show` lists for a skill. */
  showFile(ref: string, file: string): Promise<string>;
  /** Returns the bundles that a lock file pins and this machine has yet to fetch. */
  missingBundles(): Promise<string[]>;
  embeddings(): Promise<EmbeddingsStatus>;
  enableEmbeddings(options: EnableOptions): Promise<EmbeddingsStatus>;
  disableEmbeddings(): Promise<EmbeddingsStatus>;
}

export function libraryOperations(caller: Caller): LibraryOperations {
  const library = (): Promise<typeof import("./assets.ts")> => import("./assets.ts");
  const embeddings = (): Promise<typeof import("./embeddings.ts")> => import("./embeddings.ts");
  return {
    search: async (query, how) => (await library()).search(caller, query, how),
    curate: async (task, how) => (await library()).curate(caller, task, how),
    show: async (ref) => (await library()).show(caller, ref),
    browse: async (type, limit) => (await import("./browse.ts")).browse(caller, type, limit),
    showFile: async (ref, file) => (await import("./browse.ts")).showFile(caller, ref, file),
    missingBundles: async () => (await library()).missing(caller),
    embeddings: async () => (await embeddings()).status(caller),
    enableEmbeddings: async (how) => (await embeddings()).enable(caller, how),
    disableEmbeddings: async () => (await embeddings()).disable(caller),
  };
}

import { isStopped, type KernelReader, type Run } from "../../kernel/index.ts";
import { listEntry, runsWithStatus } from "../inspect/list.ts";
import { rowOf } from "./cards.ts";
import { LruCache } from "./lru-cache.ts";
import type { Facets, RunPage, RunQuery, RunRow } from "./views.ts";

const PAGE = 50;
/** Counts are capped, because counting reads each run's row. */
const MAX_COUNTED = 1000;
/** Facets are cached this long, because finding them reads every run. */
const FACETS_KEPT_MS = 15_000;

/** Lists top-level runs. The page polls this, so the rows of stopped runs are cached. */
export class RunList {
  readonly #kernel: KernelReader;
  readonly #rows = new LruCache<RunRow>(10 * PAGE);
  readonly #facets = new LruCache<Facets>(1);

  constructor(kernel: KernelReader) {
    this.#kernel = kernel;
  }

  /** Returns one page of runs, newest first. */
  async page(query: RunQuery): Promise<RunPage> {
    const found = await this.#find(query, PAGE + 1);
    const edge = found.length > PAGE ? found[PAGE - 1] : undefined;
    return {
      runs: await Promise.all(found.slice(0, PAGE).map((run) => this.row(run))),
      next: edge ? `${edge.createdAt}.${edge.id}` : null,
    };
  }

  /** Counts the matching runs across all pages. */
  async count(query: RunQuery): Promise<{ count: number; hasMore: boolean }> {
    const { length } = await this.#find({ ...query, before: undefined }, MAX_COUNTED + 1);
    return { count: Math.min(length, MAX_COUNTED), hasMore: length > MAX_COUNTED };
  }

  facets(): Promise<Facets> {
    return this.#facets.get(String(Math.floor(Date.now() / FACETS_KEPT_MS)), async () => {
      const all = await this.#kernel.facets();
      return {
        workflows: [...new Set(all.map(({ workflow }) => workflow))].sort(),
        projects: [...new Set(all.flatMap(({ scope }) => scope ?? []))].sort(),
      };
    });
  }

  row(run: Run): Promise<RunRow> {
    const make = async (): Promise<RunRow> => rowOf(await listEntry(this.#kernel, run, false), run);
    return isStopped(run.status) ? this.#rows.get(`${run.id} ${run.revision}`, make) : make();
  }

  #find({ status, workflow, project, since, until, before: cursor }: RunQuery, limit: number): Promise<Run[]> {
    const [createdAt = until, id = ""] = cursor?.split(".") ?? [];
    const before = createdAt === undefined ? undefined : { createdAt: Number(createdAt), id };
    return runsWithStatus(this.#kernel, { scope: project, workflow, status, since, before, limit });
  }
}

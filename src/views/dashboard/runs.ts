import { isStopped, type Kernel, type Run } from "../../kernel/index.ts";
import { listEntry, statusOf } from "../inspect/summary.ts";
import type { Boards } from "./board.ts";
import { rowOf } from "./cards.ts";
import { Recent } from "./recent.ts";
import type { Attention, Facets, RunPage, RunQuery, RunRow } from "./views.ts";

const PAGE = 50;
/** Of each kind of run that needs a person. */
const MOST_WAITING = 20;
/** Many children of one run may ask at once. */
const MOST_ASKING = 1000;
/** Finding the facets reads every run. */
const FACETS_KEPT_MS = 15_000;

/** Top-level runs. A page asks for them again and again, so what cannot have changed is kept. */
export class RunList {
  readonly #kernel: Kernel;
  readonly #boards: Boards;
  readonly #rows = new Recent<RunRow>(10 * PAGE);
  readonly #roots = new Recent<string>(2 * MOST_ASKING);
  readonly #facets = new Recent<Facets>(1);

  constructor(kernel: Kernel, boards: Boards) {
    this.#kernel = kernel;
    this.#boards = boards;
  }

  /** Newest first. */
  async page({ status, workflow, project, before }: RunQuery): Promise<RunPage> {
    const kernel = this.#kernel;
    const statuses = status && [status === "interrupted" ? "running" : status];
    const [createdAt, id = ""] = before?.split(".") ?? [];
    let last: Pick<Run, "createdAt" | "id"> | undefined = before ? { createdAt: Number(createdAt), id } : undefined;
    const found: Run[] = [];
    // Only the operating system can tell `interrupted` from `running`, so a page may give fewer than it holds.
    for (let more = true; more && found.length <= PAGE; ) {
      const page: Run[] = await kernel.list({ scope: project, workflow, statuses, before: last, limit: PAGE + 1 });
      found.push(...page.filter((run) => status === undefined || statusOf(kernel, run) === status));
      more = page.length > PAGE;
      last = page.at(-1);
    }
    const edge = found.length > PAGE ? found[PAGE - 1] : undefined;
    return {
      runs: await Promise.all(found.slice(0, PAGE).map((run) => this.#row(run))),
      next: edge ? `${edge.createdAt}.${edge.id}` : null,
    };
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

  /** The runs that ask a question, and then those that are blocked. */
  async attention(): Promise<Attention[]> {
    const kernel = this.#kernel;
    const rootOf = (id: string): Promise<string> => this.#roots.get(id, async () => (await kernel.root(id)).id);
    const asking: Attention[] = [];
    for (const id of new Set(await Promise.all((await kernel.awaiting("answer ", MOST_ASKING)).map(rootOf)))) {
      const { questions, ...run } = await this.#boards.look(id, ({ head }) => head);
      if (questions.count > 0) asking.push({ ...run, questions: questions.count, question: questions.first[0] });
      if (asking.length === MOST_WAITING) break;
    }
    const blocked = await kernel.list({ statuses: ["blocked"], limit: MOST_WAITING });
    return [
      ...asking.sort((a, b) => b.createdAt.localeCompare(a.createdAt)),
      ...(await Promise.all(blocked.map(async (run) => ({ ...(await this.#row(run)), questions: 0 })))),
    ];
  }

  #row(run: Run): Promise<RunRow> {
    const kernel = this.#kernel;
    const make = async (): Promise<RunRow> => rowOf(await listEntry(kernel, run, false), run);
    return isStopped(run.status) ? this.#rows.get(`${run.id} ${run.revision}`, make) : make();
  }
}

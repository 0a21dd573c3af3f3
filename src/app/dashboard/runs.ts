import type { Kernel, Run } from "../../kernel/index.ts";
import { statusOf, summarize } from "../inspect/summary.ts";
import type { Boards } from "./board.ts";
import { rowOf } from "./cards.ts";
import type { Attention, Facets, RunPage, RunQuery, RunRow } from "./views.ts";

const PAGE = 50;
/** Of each kind of run that needs a person. */
const MOST_WAITING = 20;

async function row(kernel: Kernel, run: Run): Promise<RunRow> {
  return rowOf((await summarize(kernel, run, await kernel.usage(run.id), false)).summary, run);
}

/** Top-level runs, newest first. */
export async function runPage(kernel: Kernel, { status, workflow, project, before }: RunQuery): Promise<RunPage> {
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
    runs: await Promise.all(found.slice(0, PAGE).map((run) => row(kernel, run))),
    next: edge ? `${edge.createdAt}.${edge.id}` : null,
  };
}

export async function facets(kernel: Kernel): Promise<Facets> {
  const all = await kernel.facets();
  return {
    workflows: [...new Set(all.map(({ workflow }) => workflow))].sort(),
    projects: [...new Set(all.flatMap(({ scope }) => scope ?? []))].sort(),
  };
}

/** The runs that ask a question, and then those that are blocked. */
export async function attention(kernel: Kernel, boards: Boards): Promise<Attention[]> {
  const roots = await Promise.all((await kernel.awaiting("answer ", MOST_WAITING)).map((id) => kernel.root(id)));
  const found: Attention[] = [];
  for (const run of new Map(roots.map((root) => [root.id, root])).values()) {
    const head = await boards.look(run.id, (board) => board.head);
    const { count, first } = head.questions;
    if (count > 0) found.push({ ...rowOf({ ...head, output: null }, run), questions: count, question: first[0] });
  }
  found.sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  for (const run of await kernel.list({ statuses: ["blocked"], limit: MOST_WAITING }))
    found.push({ ...(await row(kernel, run)), questions: 0 });
  return found;
}

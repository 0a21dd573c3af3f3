// Queries that list top-level runs.
import { type Operation, query, type Value } from "./operation.ts";
import { browseRuns } from "./reads.ts";
import type { Run, RunStatus } from "./run.ts";

export interface RunFilter {
  /** One scope, or several. Null stands for the runs that have none. */
  scope?: string | (string | null)[];
  /** Matches the run's `title`. */
  workflow?: string;
  /** The statuses to include. The default is all of them. */
  statuses?: RunStatus[];
  /** The last run of the previous page. */
  before?: Pick<Run, "createdAt" | "id">;
  limit: number;
}

export interface Facet {
  scope: string | null;
  workflow: string;
  count: number;
}

/** Lists runs, newest first. Each status and scope has its own query, so that an index provides the order. */
export function* listRuns({ statuses, scope: scopes, ...filter }: RunFilter): Operation<Run[]> {
  const pages: Run[][] = [];
  for (const scope of [scopes].flat())
    for (const status of statuses ?? [undefined]) pages.push(yield* page(filter, scope, status));
  const runs = pages.flat().sort((a, b) => b.createdAt - a.createdAt || (a.id < b.id ? 1 : -1));
  return runs.slice(0, filter.limit);
}

function page(
  { workflow, before, limit }: RunFilter,
  scope: string | null | undefined,
  status: RunStatus | undefined,
): Operation<Run[]> {
  const values: Value[] = [];
  const mark = (value: Value): string => `$${values.push(value)}`;
  const isRare = status !== undefined && status !== "completed";
  // Appending '' hides a column from both databases' query planners, so that they use the index on status.
  const hidden = isRare ? " || ''" : "";
  const conditions = [
    "parent IS NULL",
    status && `status = ${mark(status)}`,
    isRare && "status <> 'completed'",
    scope === null && "scope IS NULL",
    typeof scope === "string" && `scope${hidden} = ${mark(scope)}`,
    workflow !== undefined && `title${hidden} = ${mark(workflow)}`,
    before && `(created_at, id) < (${mark(before.createdAt)}, ${mark(before.id)})`,
  ];
  // PostgreSQL reads an index in order only if the null column is named too.
  const order = `ORDER BY parent DESC, created_at DESC, id DESC LIMIT ${mark(limit)}`;
  return browseRuns(`WHERE ${conditions.filter(Boolean).join(" AND ")} ${order}`, ...values);
}

/** Counts the runs of each workflow in each scope. This scans every run. */
export function facets(): Operation<Facet[]> {
  return query(`SELECT scope, title AS workflow, count(*) AS count FROM pawl_runs
    WHERE parent || '' IS NULL GROUP BY 1, 2 ORDER BY 1, 2`);
}

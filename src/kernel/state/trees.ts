// Queries on runs together with their descendants.
import { type Operation, query } from "./operation.ts";
import { browseRuns } from "./reads.ts";
import { intact, parseCell } from "./rows.ts";
import { addUsage, isStopped, type Run, type Usage } from "./run.ts";

/** The usage of a child and its descendants, and whether any of them has yet to stop. */
export interface ChildUsage {
  child: string;
  usage: Usage;
  isActive: boolean;
}

type RunUsage = Pick<Run, "id" | "parent" | "status" | "usage">;

/** Returns a function that lists a run and its descendants among `runs`, parents first. */
export function treesAmong<Row extends Pick<Run, "id" | "parent">>(runs: Iterable<Row>): (root: Row) => Row[] {
  const children = new Map<string | null, Row[]>();
  for (const run of runs) {
    const siblings = children.get(run.parent) ?? [];
    children.set(run.parent, siblings);
    siblings.push(run);
  }
  return (root) => {
    const tree = [root];
    for (const { id } of tree) for (const child of children.get(id) ?? []) tree.push(child);
    return tree;
  };
}

/**
 * Reads the trees one level at a time. A recursive query would make PostgreSQL guess how many children a run has, and
 * scan the whole table when it has no statistics or has seen one wide map.
 */
function* descend<Row extends { id: string }>(
  ids: string[],
  read: (where: string, ids: string[]) => Operation<Row[]>,
): Operation<Row[]> {
  const found = new Map<string, Row>();
  const asked = new Set(ids);
  for (let rows = yield* read("id = ANY($1) OR parent = ANY($1)", ids); ; ) {
    for (const row of rows) found.set(row.id, row);
    const parents = rows.map(({ id }) => id).filter((id) => !asked.has(id));
    if (parents.length === 0) return [...found.values()];
    for (const id of parents) asked.add(id);
    rows = yield* read("parent = ANY($1)", parents);
  }
}

/** Returns these runs and their descendants, oldest first, including damaged ones. */
export function* getTrees(ids: string[], { lock = false } = {}): Operation<Run[]> {
  const rest = lock ? " ORDER BY created_at FOR UPDATE" : "";
  const runs = yield* descend(ids, (where, level) => browseRuns(`WHERE ${where}${rest}`, level));
  return runs.sort((a, b) => a.createdAt - b.createdAt);
}

function* readUsage(where: string, ids: string[]): Operation<RunUsage[]> {
  const sql = `SELECT id, parent, status, usage FROM pawl_runs WHERE ${where}`;
  const rows = yield* query<Omit<RunUsage, "usage"> & { usage: string }>(sql, ids);
  return rows.map((row) => intact({ ...row, usage: parseCell<Usage>(row.usage) }));
}

function usageOf(runs: RunUsage[]): Usage {
  return runs.reduce((total, { usage }) => addUsage(total, usage), {});
}

export function* treeUsage(id: string): Operation<Usage> {
  return usageOf(yield* descend([id], readUsage));
}

/** Returns the usage of these children, or of all the run's children if `children` is undefined. */
export function* usageByChild(id: string, children: string[] | undefined): Operation<ChildUsage[]> {
  const runs = yield* descend(children ?? [id], readUsage);
  const treeOf = treesAmong(runs);
  return runs
    .filter(({ parent }) => parent === id)
    .map((child) => {
      const tree = treeOf(child);
      return { child: child.id, usage: usageOf(tree), isActive: tree.some(({ status }) => !isStopped(status)) };
    });
}

import { formatDuration, toMs } from "../../base/duration.ts";
import type { Garbage } from "../../runs/index.ts";
import { confirm } from "../confirm.ts";
import { type Context, canAsk, EXIT, printJson } from "../context.ts";
import { sizeText } from "../kept-worktrees.ts";
import { count, dim, type Line, type Span, table, toned } from "../text.ts";

const DEFAULT_AGE = "30d";
/** If there are more runs than this, they are shown as totals. */
const MOST_ROWS = 20;

type OldRun = Garbage["runs"][number];

const actionCell = (spared?: string): Span => (spared ? toned("green", "keep") : toned("red", "remove"));
const isRemovable = ({ spared }: { spared?: string }): boolean => !spared;
const sizeOf = (all: { bytes: number }[]): string => sizeText(all.reduce((sum, { bytes }) => sum + bytes, 0));

function worktreeLines({ worktrees, refsOf }: Garbage): Line[] {
  const rows = worktrees.map(({ run, unit, bytes, worktree, spared }) => [
    actionCell(spared),
    run,
    unit,
    sizeText(bytes),
    spared ? `${worktree} (${spared})` : worktree,
  ]);
  const refs = refsOf.map((run) => [actionCell(), run, "", "", "the refs of its snapshots and its landed work"]);
  return table([...rows, ...refs]);
}

function runRow({ id, workflow, status, endedAt, bytes, spared }: OldRun): Span[] {
  const ended = `${status} ${endedAt.slice(0, 10)}`;
  return [actionCell(spared), id, workflow, sizeText(bytes), spared ? `${ended} (${spared})` : ended];
}

/** Returns one row of totals for each workflow and status. */
function sumRows(runs: OldRun[]): Span[][] {
  const groups = new Map<string, OldRun[]>();
  for (const run of runs) {
    const key = `${run.workflow} ${run.status}`;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(run);
  }
  return [...groups.keys()].sort().map((key) => {
    const group = groups.get(key) as [OldRun, ...OldRun[]];
    const latest = group
      .map(({ endedAt }) => endedAt)
      .sort()
      .at(-1) as string;
    const [{ workflow, status }] = group;
    return [actionCell(), count(group.length, "run"), workflow, sizeOf(group), `${status} by ${latest.slice(0, 10)}`];
  });
}

function runLines({ runs }: Garbage): Line[] {
  const [removable, kept] = [runs.filter(isRemovable), runs.filter((run) => !isRemovable(run))];
  const rows = removable.length > MOST_ROWS ? sumRows(removable) : removable.map(runRow);
  const lines = table([...rows, ...kept.slice(0, MOST_ROWS).map(runRow)]);
  if (kept.length > MOST_ROWS) lines.push([`${kept.length - MOST_ROWS} more are kept.`]);
  if (Math.max(removable.length, kept.length) > MOST_ROWS) lines.push([dim("--json lists every run.")]);
  return lines;
}

function warnings({ worktrees, runs }: Garbage, prefix: string | undefined): Line[] {
  const lines: Line[] = [];
  if (!worktrees.every(isRemovable)) {
    lines.push([
      dim(`To remove what a stopped run may still use: ${prefix ? `pawl cancel ${prefix} first` : "pawl gc <run>"}`),
    ]);
  }
  if (worktrees.some(isRemovable))
    lines.push(["The worktrees' files that git does not hold will be lost. Committed work stays."]);
  if (runs.some(isRemovable))
    lines.push(["The runs' results and logs will be lost, and they cannot be resumed or rerun."]);
  return lines;
}

function removalText(garbage: Garbage, ids: string[]): string {
  const gone = new Set(ids);
  const [worktrees, runs] = [garbage.worktrees.filter(isRemovable), garbage.runs.filter(({ id }) => gone.has(id))];
  const parts = [
    worktrees.length > 0 && count(worktrees.length, "worktree"),
    runs.length > 0 && count(runs.length, "run"),
  ];
  const what = parts.filter(Boolean).join(" and ");
  const stayed = garbage.runs.filter(isRemovable).length - runs.length;
  const rest = stayed > 0 ? ` Kept ${count(stayed, "run")} that came into use meanwhile.` : "";
  return (what ? `Removed ${what}, ${sizeOf([...worktrees, ...runs])} of files.` : "Done.") + rest;
}

export async function gc(
  context: Context,
  prefix: string | undefined,
  { all = false, yes = false, olderThan }: { all?: boolean; yes?: boolean; olderThan?: number },
): Promise<number> {
  const { app, json, out, err } = context;
  // A run is usually named in order to free its worktrees, so no default age applies that would remove the run itself.
  const olderThanMs = olderThan ?? (prefix === undefined ? toMs(DEFAULT_AGE) : undefined);
  const run = prefix === undefined ? undefined : await app.find(prefix);
  const garbage = await app.worktrees.findGarbage({ run, all, olderThanMs });
  const { worktrees, refsOf, runs, bundles } = garbage;
  const isAny = refsOf.length + bundles.length > 0 || worktrees.some(isRemovable) || runs.some(isRemovable);
  const versions = table(bundles.map(({ name, root }) => [actionCell(), `an old version of ${name}`, root]));
  if (!json) out.print([...worktreeLines(garbage), ...runLines(garbage), ...versions]);
  await out.flushed();
  err.print(warnings(garbage, prefix));
  const removed = isAny && (yes || (!json && canAsk(context) && (await confirm(context, "Remove?"))));
  const removedRuns = removed ? await garbage.remove() : [];
  if (json) printJson(context, { worktrees, refsOf, runs, bundles, removed, removedRuns });
  const none = isAny ? "Nothing was removed. Add --yes to remove them." : "There is nothing to remove.";
  err.print([[removed ? removalText(garbage, removedRuns) : none]]);
  if (!isAny && olderThanMs) {
    err.print([[dim(`A run stays for ${formatDuration(olderThanMs)} after it ends. --older-than sets another age.`)]]);
  }
  return EXIT.ok;
}

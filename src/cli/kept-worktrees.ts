import type { App, LeftBehind, RunView } from "../runs/index.ts";
import { bold, count, dim, type Line, table } from "./text.ts";

export function sizeText(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return power === 0 ? `${bytes} B` : `${(bytes / 1000 ** power).toFixed(1)} ${"kMG"[power - 1]}B`;
}

/** Returns the worktrees and unlanded work that a run has left. A run that is still in progress has left none. */
export async function leftBehind(app: App, run: RunView): Promise<LeftBehind> {
  const isGoing = ["pending", "running", "waiting"].includes(run.status);
  return isGoing ? { kept: [], unlanded: [] } : app.worktrees.leftBehind(run);
}

/** Lists what a stopped run has left in worktrees, with the commands that deal with it. */
export async function keptLines(app: App, run: RunView): Promise<Line[]> {
  const { kept, unlanded, halfLanded } = await leftBehind(app, run);
  const lines: Line[] = [];
  if (kept.length > 0) {
    lines.push([
      `${count(kept.length, "worktree")} kept`,
      dim(` · pawl gc${run.status === "completed" ? "" : ` ${run.id}`}`),
    ]);
    lines.push(
      ...table(
        kept.map(({ unit, bytes, worktree }) => [unit, sizeText(bytes), worktree]),
        "  ",
      ),
    );
  }
  if (halfLanded !== undefined) {
    lines.push([
      `Your folder holds only part of the work of ${halfLanded}. Write the rest: `,
      bold(`pawl land ${run.id}`),
    ]);
  }
  // A run that is blocked on a landing has said so already.
  if (unlanded.length > 0 && halfLanded === undefined && !run.error?.code.startsWith("LAND_")) {
    const commands = [bold(`pawl diff ${run.id}`), ", ", bold(`pawl land ${run.id}`)];
    lines.push([`The accepted work of ${count(unlanded.length, "unit")} has not landed: `, ...commands]);
  }
  return lines;
}

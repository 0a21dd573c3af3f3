import { existsSync } from "node:fs";
import { PawlError } from "../../base/errors.ts";
import { parseName } from "../../flow/names.ts";
import { sizeOf } from "../../units/disk.ts";
import type { Worktree } from "../../units/worktrees/worktree.ts";
import type { Session } from "../session.ts";
import type { KeptView, LeftBehind, UnitView } from "./views.ts";

export interface Found {
  worktree: Worktree;
  /** The names of the units that lead to it, and its own. */
  path: string[];
}

/** The child run that each unit started, and the units whose work a rerun copied. */
async function readFeed({ kernel }: Session, id: string): Promise<{ children: Map<string, string>; copied: string[] }> {
  const children = new Map<string, string>();
  const copied: string[] = [];
  for await (const page of kernel.events(id)) {
    for (const event of page) {
      if (event.type === "step.waiting" && event.data.child) children.set(event.name, event.data.child);
      if (event.type === "step.completed" && event.name.endsWith("/copied"))
        copied.push(event.name.replace(/\/copied$/, ""));
    }
  }
  return { children, copied };
}

/** `pasts` are the runs that this one is a rerun of, latest first. Work that it copied is still theirs. */
async function walk(session: Session, id: string, pasts: string[], above: string[]): Promise<Found[]> {
  const worktrees = await (await session.units()).openWorktrees();
  const [{ steps }, { children, copied }] = await Promise.all([session.input(id), readFeed(session, id)]);
  const byName = new Map<string, Worktree>();
  const taken = new Set(copied);
  for (const run of [id, ...pasts]) {
    for (const worktree of worktrees.of(run)) {
      const { name } = worktree.record;
      if (!byName.has(name) && (run === id || taken.has(name))) byName.set(name, worktree);
    }
  }
  const earlier = await Promise.all(pasts.map((past) => readFeed(session, past)));
  const rank = (name: string): number => steps.indexOf(parseName(name)?.step as string);
  const names = [...new Set([...byName.keys(), ...children.keys()])];
  const found: Found[] = [];
  for (const name of names.sort((a, b) => rank(a) - rank(b) || a.localeCompare(b, "en", { numeric: true }))) {
    const [child, worktree, path] = [children.get(name), byName.get(name), [...above, name]];
    const before = earlier.flatMap((feed) => feed.children.get(name) ?? []);
    if (child) found.push(...(await walk(session, child, before, path)));
    if (worktree) found.push({ worktree, path });
  }
  return found;
}

/** A name without its item or round stands for all of them. */
function matches({ path }: Found, wanted: string[]): boolean {
  const isPart = (name: string, index: number): boolean =>
    name === wanted[index] || parseName(name)?.step === wanted[index];
  return path.length === wanted.length && path.every(isPart);
}

/** The worktrees of a run and its descendants, in the order in which they land. */
export async function findWorktrees(session: Session, id: string, unit?: string): Promise<Found[]> {
  const pasts: string[] = [];
  for (let { past } = await session.input(id); past; { past } = await session.input(past.run)) pasts.push(past.run);
  // A name with a part is that of a check's scratch worktree.
  const all = (await walk(session, id, pasts, [])).filter(({ worktree }) => !worktree.record.name.includes("/"));
  const found = unit === undefined ? all : all.filter((each) => matches(each, unit.split("/")));
  if (unit === undefined || found.length > 0) return found;
  const names = all.map(({ path }) => path.join("/"));
  throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no work from a worktree under the name "${unit}"`, {
    hint:
      names.length > 0 ? `It has: ${names.slice(0, 20).join(", ")}${names.length > 20 ? " and more" : ""}.` : undefined,
  });
}

export function unitView({ worktree: { record }, path }: Found): UnitView {
  return {
    run: record.runId,
    unit: path.join("/"),
    status: record.outcome ?? (record.accepted ? "accepted" : "unaccepted"),
  };
}

export function isKept({ worktree }: Found): boolean {
  return existsSync(worktree.folder);
}

export async function keptView(found: Found): Promise<KeptView> {
  const { folder } = found.worktree;
  return { ...unitView(found), worktree: folder, bytes: await sizeOf(folder) };
}

export async function leftBehind(session: Session, id: string): Promise<LeftBehind> {
  const found = await findWorktrees(session, id);
  const hasAny = ({ hasWork, hasNestedWork }: Worktree): boolean => hasWork || hasNestedWork;
  const unlanded = found.filter((each) => unitView(each).status === "accepted" && hasAny(each.worktree));
  return {
    kept: await Promise.all(found.filter(isKept).map(keptView)),
    unlanded: unlanded.map(({ path }) => path.join("/")),
    halfLanded: found.find(({ worktree }) => worktree.record.writing)?.path.join("/"),
  };
}

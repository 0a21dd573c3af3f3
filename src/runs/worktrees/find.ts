import { existsSync } from "node:fs";
import { join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { parseName } from "../../flow/names.ts";
import { replay } from "../../views/model/reader.ts";
import { sizeOf } from "../../workspace/disk.ts";
import { unfinishedWrites } from "../../workspace/folder/folder.ts";
import type { Checkout } from "../../workspace/worktrees/checkout.ts";
import { worktreesFolder } from "../../workspace/worktrees/record.ts";
import { runFilesOf } from "../files/open.ts";
import { workspacesOf } from "../files/workspaces.ts";
import type { Session } from "../session.ts";
import type { KeptView, LeftBehind, UnitView } from "./views.ts";

export interface FoundWorktree {
  checkout: Checkout;
  /** The names of the units that lead to it, and its own. */
  path: string[];
}

/** The worktrees of one run, without those of its descendants. */
export async function checkoutsOf(session: Session, id: string): Promise<Checkout[]> {
  if (!existsSync(worktreesFolder(join(session.runsFolder, id)))) return [];
  return (await workspacesOf(session)).checkoutsOf(id, (await runFilesOf(session, id)).id);
}

/** The child run that each unit started, and the units whose work Pawl 0.1.0 copied in a rerun. */
async function readFeed({ kernel }: Session, id: string): Promise<{ children: Map<string, string>; copied: string[] }> {
  const copied: string[] = [];
  const { state } = await replay(kernel, id, {
    ended: ({ name, status }) =>
      status === "completed" && name.endsWith("/copied") && copied.push(name.replace(/\/copied$/, "")),
  });
  return { children: new Map(Array.from(state.children, ([child, { unit }]) => [unit, child])), copied };
}

/** `pasts` are the runs that this one is a rerun of, latest first. Work that Pawl 0.1.0 copied is still theirs. */
async function walk(session: Session, id: string, pasts: string[], above: string[]): Promise<FoundWorktree[]> {
  const [{ steps }, { children, copied }] = await Promise.all([session.input(id), readFeed(session, id)]);
  const byName = new Map<string, Checkout>();
  const taken = new Set(copied);
  for (const run of [id, ...pasts]) {
    for (const checkout of await checkoutsOf(session, run)) {
      const { name } = checkout.record;
      if (!byName.has(name) && (run === id || taken.has(name))) byName.set(name, checkout);
    }
  }
  const earlier = await Promise.all(pasts.map((past) => readFeed(session, past)));
  const rank = (name: string): number => steps.indexOf(parseName(name)?.step as string);
  const names = [...new Set([...byName.keys(), ...children.keys()])];
  const found: FoundWorktree[] = [];
  for (const name of names.sort((a, b) => rank(a) - rank(b) || a.localeCompare(b, "en", { numeric: true }))) {
    const [child, checkout, path] = [children.get(name), byName.get(name), [...above, name]];
    const before = earlier.flatMap((feed) => feed.children.get(name) ?? []);
    if (child) found.push(...(await walk(session, child, before, path)));
    if (checkout) found.push({ checkout, path });
  }
  return found;
}

/** A name without its item or round stands for all of them. */
export function isNamed({ path }: FoundWorktree, unit: string): boolean {
  const wanted = unit.split("/");
  const isPart = (name: string, index: number): boolean =>
    name === wanted[index] || parseName(name)?.step === wanted[index];
  return path.length === wanted.length && path.every(isPart);
}

/** The worktrees of a run and its descendants, in the order in which they land. */
export async function allWorktrees(session: Session, id: string): Promise<FoundWorktree[]> {
  const pasts: string[] = [];
  for (
    let { past } = await session.input(id);
    past && past.generation === undefined;
    { past } = await session.input(past.run)
  )
    pasts.push(past.run);
  // A name with a role is that of a check's scratch worktree.
  return (await walk(session, id, pasts, [])).filter(({ checkout }) => !checkout.record.name.includes("/"));
}

export async function findWorktrees(session: Session, id: string, unit?: string): Promise<FoundWorktree[]> {
  const all = await allWorktrees(session, id);
  const found = unit === undefined ? all : all.filter((each) => isNamed(each, unit));
  if (unit === undefined || found.length > 0) return found;
  const names = all.map(({ path }) => path.join("/"));
  throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no work from a worktree under the name "${unit}"`, {
    hint:
      names.length > 0 ? `It has: ${names.slice(0, 20).join(", ")}${names.length > 20 ? " and more" : ""}.` : undefined,
  });
}

export function unitView({ checkout: { record }, path }: FoundWorktree): UnitView {
  return {
    run: record.runId,
    unit: path.join("/"),
    status: record.outcome ?? (record.accepted ? "accepted" : "unaccepted"),
  };
}

export function isKept({ checkout }: FoundWorktree): boolean {
  return existsSync(checkout.top);
}

export async function keptView(found: FoundWorktree): Promise<KeptView> {
  const { top } = found.checkout;
  return { ...unitView(found), worktree: top, bytes: await sizeOf(top) };
}

export async function leftBehind(session: Session, id: string): Promise<LeftBehind> {
  const found = await allWorktrees(session, id);
  const hasAny = ({ hasWork, hasNestedWork }: Checkout): boolean => hasWork || hasNestedWork;
  const unlanded = found.filter((each) => unitView(each).status === "accepted" && hasAny(each.checkout));
  const writing = unfinishedWrites((await workspacesOf(session)).services.store).map(({ receipt }) => receipt?.file);
  return {
    kept: await Promise.all(found.filter(isKept).map(keptView)),
    unlanded: unlanded.map(({ path }) => path.join("/")),
    halfLanded: found.find(({ checkout }) => writing.includes(checkout.recordFile))?.path.join("/"),
  };
}

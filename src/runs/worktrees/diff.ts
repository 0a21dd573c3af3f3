import { PawlError } from "../../base/errors.ts";
import { Semaphore } from "../../base/semaphore.ts";
import { childPlan } from "../../flow/input.ts";
import { parseName } from "../../flow/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { patch } from "../../workspace/compare/patch.ts";
import { isOfStep } from "../../workspace/outside.ts";
import { secretsOf } from "../../workspace/services.ts";
import { Journal, type Span, workspacesOfRun } from "../../workspace/store/journal.ts";
import { compose } from "../../workspace/store/trees.ts";
import type { Comparison } from "../../workspace/types.ts";
import { hasCheckpoints, NO_CHECKPOINTS_HINT, runFilesOf, workspaceOf } from "../files/open.ts";
import { workspacesOf } from "../files/workspaces.ts";
import type { Session } from "../session.ts";
import { allWorktrees, type FoundWorktree, isKept, isNamed, unitView } from "./find.ts";
import type { WorkView } from "./views.ts";

/** The unit name that stands for the whole run. */
const WHOLE_RUN = ".";
const DIFFS_AT_ONCE = 4;

/** The redacted diff of changes that a question or a brief of this run names. */
export async function diffOf(session: Session, id: string, comparisons: Comparison[]): Promise<string> {
  return (await workspacesOf(session)).snapshots(await runFilesOf(session, id)).diff(comparisons);
}

async function worktreeView(found: FoundWorktree): Promise<WorkView> {
  const { checkout } = found;
  const { store, env } = checkout.services;
  const isLive = checkout.record.inUse === true && checkout.isReady;
  const work = isLive ? (await checkout.read()).work : checkout.record.work;
  return {
    ...unitView(found),
    ref: checkout.record.commit && !isLive ? checkout.ref : null,
    worktree: isKept(found) ? checkout.top : null,
    diff: await patch(store, env, checkout.secrets(), checkout.changesTo(work)),
  };
}

/**
 * Returns the diff of the spans that `isWanted` picks in the folder itself, or undefined if the run has no checkpoints.
 */
async function changesInPlace(
  session: Session,
  id: string,
  isWanted: (span: Span, journal: Journal) => boolean,
): Promise<string | undefined> {
  if (!hasCheckpoints(session)) return undefined;
  const [run, { services }] = await Promise.all([runFilesOf(session, id), workspacesOf(session)]);
  const { store, env } = services;
  const journals = workspacesOfRun(store.database, run.id).map((name) => new Journal(store.database, run.id, name));
  if (journals.length === 0) return undefined;
  const { working } = journals.find(({ workspace }) => workspace === "")?.state ?? {};
  // Work that is in progress, or that a kill interrupted, has no checkpoint yet.
  const now = working === undefined ? undefined : await (await workspaceOf(session, id))?.files.scan();
  const changes = journals.flatMap((journal) =>
    [...journal.spans.values()].flatMap((span) => {
      const after = (journal.workspace === "" && span.name === working && now) || span.after;
      return after && isWanted(span, journal) ? store.changes(span.before, after) : [];
    }),
  );
  return patch(store, env, secretsOf(services, run.id, run.secrets), compose(changes));
}

/** Returns the diff of one try, or undefined if the run has no checkpoints on this machine. */
export function diffOfSpan(session: Session, id: string, name: string): Promise<string | undefined> {
  return changesInPlace(session, id, (span) => span.name === name);
}

function hasStep(plan: Plan | undefined, [name = "", ...rest]: string[]): boolean {
  const step = parseName(name)?.step;
  if (!plan?.steps.some(({ id }) => id === step)) return false;
  return rest.length === 0 || hasStep(childPlan(plan, step), rest);
}

function requireStep(plan: Plan, id: string, unit: string | undefined): void {
  if (unit === undefined || hasStep(plan, unit.split("/"))) return;
  const hint = `Its steps are: ${plan.steps.map((step) => step.id).join(", ")}.`;
  throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no step or unit "${unit}"`, { hint });
}

async function diffOfOtherMachines(session: Session, id: string, unit?: string): Promise<WorkView[] | undefined> {
  const root = await session.kernel.root(id);
  if (root.labels.branch === undefined) return undefined;
  const { path } = await session.input(id);
  const name = [...path, ...(unit === undefined ? [] : [unit])].join("/");
  const views = await (await import("../files/travel.ts")).diffFromDatabase(session, root.id, name);
  if (views) requireStep(await session.planOf(id), id, unit);
  return views;
}

/** What each unit with a worktree has changed so far, and then what was changed in the run's own folder. */
export async function diff(session: Session, id: string, unit: string | undefined): Promise<WorkView[]> {
  const fetched = session.isShared ? await diffOfOtherMachines(session, id, unit) : undefined;
  if (fetched) return fetched;
  const found = (await allWorktrees(session, id)).filter((each) => unit === undefined || isNamed(each, unit));
  const permits = new Semaphore(DIFFS_AT_ONCE);
  const views = await Promise.all(found.map((each) => permits.run(() => worktreeView(each))));
  if (unit !== undefined && views.length > 0) return views;
  const [plan, { path }] = await Promise.all([session.planOf(id), session.input(id)]);
  requireStep(plan, id, unit);
  const name = [...path, ...(unit === undefined ? [] : [unit])].join("/");
  // Landings are left out, since their work is shown with its unit.
  let hasSpan = false;
  const text = await changesInPlace(session, id, (span, { workspace }) => {
    if (unit === undefined) return workspace === "" && !span.isLanding && (name === "" || isOfStep(span, name));
    hasSpan ||= isOfStep(span, name);
    return isOfStep(span, name);
  });
  const step = unit?.replace(/[[#@].*/, "");
  if (text !== undefined && !hasSpan && step !== unit) {
    throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no unit "${unit}" with a checkpoint of its own`, {
      hint: `Units that work side by side in one folder share one. See the whole step with: pawl diff ${id} ${step}`,
    });
  }
  if (text === undefined && unit !== undefined) {
    throw new PawlError(
      "NO_CHECKPOINTS",
      `Run ${id} has no checkpoints on this machine, so what ${unit} changed is not known`,
      { hint: NO_CHECKPOINTS_HINT },
    );
  }
  if (text || unit !== undefined)
    views.push({ run: id, unit: unit ?? WHOLE_RUN, status: "in_place", ref: null, worktree: null, diff: text ?? "" });
  return views;
}

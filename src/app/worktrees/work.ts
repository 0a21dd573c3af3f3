import { readFileSync } from "node:fs";
import { PawlError } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { patch } from "../../units/git/patch.ts";
import { diff as diffSince } from "../../units/git.ts";
import { pathOf, textOf } from "../../units/worktrees/disk.ts";
import { Lander, type LandingOrder } from "../../units/worktrees/landing.ts";
import { unitWords } from "../../units/worktrees/record.ts";
import type { WorktreeRequest } from "../../units/worktrees/types.ts";
import { readWork } from "../../units/worktrees/work.ts";
import type { Worktree } from "../../units/worktrees/worktree.ts";
import type { Session } from "../session.ts";
import { type Found, findWorktrees, isKept, unitView } from "./find.ts";
import type { LandingView, LandOptions, WorkView } from "./views.ts";

/** No commit holds what was done in a repository inside, so that is read from the worktree, as for a judge. */
async function patchOf(worktree: Worktree, isLive: boolean): Promise<string> {
  const { record, repository, tools, folder, sealing } = worktree;
  const isRead = isLive || (worktree.hasNestedWork && worktree.isIntact);
  const { tree = record.work, nested = [], loose = [] } = isRead ? await readWork(worktree) : {};
  if (nested.length === 0) return patch(repository, record.origin.commit, tree);
  const inner = loose.filter((name) => nested.some((each) => name.startsWith(`${each}/`)));
  for (const name of inner) await sealing.learnFrom(pathOf(folder, name));
  const place = { cwd: folder, env: tools.env, secrets: sealing.secrets };
  return diffSince(tools.folders, `${record.runId}/${record.origin.commit}`, place);
}

/** What each unit has changed so far. */
export async function diff(session: Session, id: string, unit: string | undefined): Promise<WorkView[]> {
  const views: WorkView[] = [];
  for (const found of await findWorktrees(session, id, unit)) {
    const { worktree } = found;
    const isLive = worktree.record.inUse === true && worktree.isIntact;
    views.push({
      ...unitView(found),
      ref: worktree.hasWork && !isLive ? `${worktree.refs}/work` : null,
      worktree: isKept(found) ? worktree.folder : null,
      diff: worktree.sealing.hide(await patchOf(worktree, isLive)),
    });
  }
  return views;
}

/** What the interpreter would ask for: the gate's command, with the unit's variables and the result that it accepted. */
class Orders {
  readonly #session: Session;
  readonly #accepted = new Map<string, Map<string, number>>();

  constructor(session: Session) {
    this.#session = session;
  }

  async of({ record }: Worktree): Promise<Pick<LandingOrder, "request" | "check">> {
    const { context: file, ...stored } = record.accepted as NonNullable<typeof record.accepted>;
    const step = (await this.#session.planOf(record.runId)).steps.find(({ id }) => id === stored.stepId);
    const seq = (await this.#notes(record.runId)).get(`accepted ${record.name}`);
    const output = seq === undefined ? null : ((await this.#session.kernel.value(record.runId, seq)) as Json);
    const request: WorktreeRequest = { ...stored, context: { ...JSON.parse(readFileSync(file, "utf8")), output } };
    return { request, check: step && "gate" in step ? step.gate?.run : undefined };
  }

  async #notes(id: string): Promise<Map<string, number>> {
    const known = this.#accepted.get(id);
    if (known) return known;
    const notes = new Map<string, number>();
    for await (const page of this.#session.kernel.events(id)) {
      for (const event of page) if (event.type === "note") notes.set(event.name, event.seq);
    }
    this.#accepted.set(id, notes);
    return notes;
  }
}

async function landOne(found: Found, orders: Orders, { force, skip, signal }: LandOptions): Promise<LandingView> {
  const { worktree } = found;
  const lander = new Lander(worktree);
  if (skip) return lander.skip(signal).then(() => unitView(found));
  const landing = await lander.land({ ...(await orders.of(worktree)), force, control: { signal, emit() {} } });
  if (landing.landed)
    return {
      ...unitView(found),
      conflicts: worktree.record.conflicts?.map((name) => worktree.sealing.hide(textOf(name))),
    };
  const { landed: _, ...error } = landing;
  return { ...unitView(found), error };
}

/** Lands accepted work in order. Work that was given up lands only when it is named. */
export async function* land(
  session: Session,
  id: string,
  unit: string | undefined,
  options: LandOptions,
): AsyncGenerator<LandingView> {
  const found = await findWorktrees(session, id, unit);
  const [first] = found;
  if (!first) throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no work from a worktree`);
  if (!found.some(({ worktree }) => worktree.record.accepted)) {
    const which = unit === undefined ? `No work of run ${id} was` : `The work of ${unit} was not`;
    const canGoOn = (await session.kernel.get(id)).status !== "completed";
    const onward = canGoOn ? `go on with \`pawl resume ${id}\`` : `try it again with \`pawl rerun ${id}\``;
    throw new PawlError("NOT_ACCEPTED", `${which} accepted, and only accepted work lands`, {
      hint: `See it with \`pawl diff ${unitWords(first.worktree.record)}\`, or ${onward}.`,
    });
  }
  const orders = new Orders(session);
  for (const each of found) {
    const view = unitView(each);
    const isDue = view.status === "accepted" || (view.status === "skipped" && view.unit === unit && !options.skip);
    yield isDue ? await landOne(each, orders, options) : { ...view, already: true };
  }
}

/** Leaves no folder half-written by a landing that a kill cut short. */
export async function settleLandings(session: Session, id: string): Promise<void> {
  for (const { worktree } of await findWorktrees(session, id)) await new Lander(worktree).settle();
}

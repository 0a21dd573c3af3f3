import { readFileSync } from "node:fs";
import { PawlError } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { replay } from "../../views/model/reader.ts";
import { textOf } from "../../workspace/disk.ts";
import { Folder } from "../../workspace/folder/folder.ts";
import type { FolderWorkspace } from "../../workspace/folder-workspace.ts";
import type { Checkout } from "../../workspace/worktrees/checkout.ts";
import { Lander, type LandingRequest } from "../../workspace/worktrees/landing.ts";
import { unitArguments } from "../../workspace/worktrees/record.ts";
import { settleWrites, withTurn, workspaceOf } from "../files/open.ts";
import type { Session } from "../session.ts";
import { type FoundWorktree, findWorktrees, unitView } from "./find.ts";
import type { LandingView, LandOptions } from "./views.ts";

/** What the interpreter would ask for: the gate's command, with the unit's variables and the result that it accepted. */
class LandingRequests {
  readonly #session: Session;
  /** By run: the number of the event that holds each accepted result, by its unit. */
  readonly #notesByRun = new Map<string, Map<string, number>>();

  constructor(session: Session) {
    this.#session = session;
  }

  async of({ record }: Checkout): Promise<Pick<LandingRequest, "request" | "check">> {
    const { context: file, ...stored } = record.accepted as NonNullable<typeof record.accepted>;
    const step = (await this.#session.planOf(record.runId)).steps.find(({ id }) => id === stored.stepId);
    const seq = (await this.#notes(record.runId)).get(record.name);
    const output = seq === undefined ? null : ((await this.#session.kernel.value(record.runId, seq)) as Json);
    const request = { ...stored, context: { ...JSON.parse(readFileSync(file, "utf8")), output } };
    return { request, check: step && "gate" in step ? step.gate?.run : undefined };
  }

  async #notes(id: string): Promise<Map<string, number>> {
    const known = this.#notesByRun.get(id);
    if (known) return known;
    const notes = new Map<string, number>();
    await replay(this.#session.kernel, id, {
      noted: (note, { seq }) => note.type === "accepted" && notes.set(note.lane, seq),
    });
    this.#notesByRun.set(id, notes);
    return notes;
  }
}

async function landOne(
  found: FoundWorktree,
  orders: LandingRequests,
  workspace: FolderWorkspace | undefined,
  options: LandOptions,
): Promise<LandingView> {
  const { checkout } = found;
  const { services, record } = checkout;
  const { force, skip, signal } = options;
  // A child's unit lands in its parent's worktree, which has no turn.
  const own = workspace?.files.repository.top === record.origin.top ? workspace : undefined;
  const folder = own?.files ?? new Folder(services, record.rootId, record.origin);
  const lander = new Lander(checkout, { folder, markFor: own && (() => ({ cause: "land" })) });
  if (skip) return lander.skip(signal).then(() => unitView(found));
  const order = { ...(await orders.of(checkout)), force, control: { signal, emit() {} } };
  const landing = await (own
    ? withTurn(own, options, () => own.landing(() => lander.land(order)))
    : lander.land(order));
  if (!landing.landed) {
    const { landed: _, ...error } = landing;
    return { ...unitView(found), error };
  }
  const { conflicts } = checkout.record;
  return { ...unitView(found), conflicts: conflicts && (await checkout.secrets().hideNames(conflicts)).map(textOf) };
}

/** Lands accepted work in order. Work that was given up lands only when it is named. */
export async function* land(
  session: Session,
  id: string,
  unit: string | undefined,
  options: LandOptions,
): AsyncGenerator<LandingView> {
  const before = await findWorktrees(session, id, unit);
  await settleWrites(session);
  const found = await findWorktrees(session, id, unit);
  const [first] = found;
  if (!first) throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no work from a worktree`);
  if (!found.some(({ checkout }) => checkout.record.accepted)) {
    const which = unit === undefined ? `No work of run ${id} was` : `The work of ${unit} was not`;
    const canGoOn = (await session.kernel.get(id)).status !== "completed";
    const onward = canGoOn ? `go on with \`pawl resume ${id}\`` : `try it again with \`pawl rerun ${id}\``;
    throw new PawlError("NOT_ACCEPTED", `${which} accepted, and only accepted work lands`, {
      hint: `See it with \`pawl diff ${unitArguments(first.checkout.record)}\`, or ${onward}.`,
    });
  }
  const orders = new LandingRequests(session);
  const workspace = await workspaceOf(session, id);
  for (const [index, each] of found.entries()) {
    const view = unitView(each);
    const isDue = view.status === "accepted" || (view.status === "skipped" && view.unit === unit && !options.skip);
    // A landing that a kill had cut short has just been completed.
    const isSettled = view.status !== unitView(before[index] as FoundWorktree).status;
    yield isDue ? await landOne(each, orders, workspace, options) : { ...view, already: isSettled ? undefined : true };
  }
}

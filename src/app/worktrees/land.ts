import { readFileSync } from "node:fs";
import { PawlError } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { textOf } from "../../units/disk.ts";
import { Lander, type LandingOrder } from "../../units/worktrees/landing.ts";
import { unitWords } from "../../units/worktrees/record.ts";
import type { WorktreeRequest } from "../../units/worktrees/types.ts";
import type { Worktree } from "../../units/worktrees/worktree.ts";
import type { Session } from "../session.ts";
import { type Found, findWorktrees, unitView } from "./find.ts";
import type { LandingView, LandOptions } from "./views.ts";

/** What the interpreter would ask for: the gate's command, with the unit's variables and the result that it accepted. */
class Orders {
  readonly #session: Session;
  /** By run: the number of each of its notes, by name. */
  readonly #notesByRun = new Map<string, Map<string, number>>();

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
    const known = this.#notesByRun.get(id);
    if (known) return known;
    const notes = new Map<string, number>();
    for await (const page of this.#session.kernel.events(id)) {
      for (const event of page) if (event.type === "note") notes.set(event.name, event.seq);
    }
    this.#notesByRun.set(id, notes);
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

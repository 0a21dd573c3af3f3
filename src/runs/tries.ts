import { PawlError } from "../base/errors.ts";
import type { Brief } from "../flow/execute/driver.ts";
import { isOwnWork, parseName } from "../flow/names.ts";
import type { Run } from "../kernel/index.ts";
import { rowStatus } from "../views/inspect/status.ts";
import { History, type Lane, laneName } from "../views/model/history.ts";
import { locate, type TryView, triesOf } from "../views/tries.ts";
import { promptOf } from "./driver/briefs.ts";
import type { Session } from "./session.ts";
import { diffOfSpan } from "./worktrees/diff.ts";

const LISTED = 20;

/** `diff` is null where the try has no checkpoint of its own on this machine. */
export type Try = Omit<TryView, "span"> & { diff: string | null };

export function triesIn(session: Session, run: Run, history: History, lane: Lane | undefined): Promise<TryView[]> {
  const { kernel } = session;
  const interruptedAt = rowStatus(kernel, run) === "interrupted" ? run.updatedAt : undefined;
  const briefPrompt = async (id: string, seq: number): Promise<string> =>
    promptOf(session, id, (await kernel.value(id, seq)) as Brief);
  return triesOf({ kernel, id: run.id, history, interruptedAt, briefPrompt }, lane);
}

/** Every try of a step, an item or a round, or the one that `fix@2` names. `path` leads through children: `deploy[2]/upload`. */
export async function tries(session: Session, id: string, path: string): Promise<Try[]> {
  const run = await session.kernel.get(id);
  const history = await new History().read(session.kernel, id);
  // The name of a step in code may itself hold a slash.
  const [unit = "", ...below] = history.lanes.has(path) ? [path] : path.split("/");
  const named = history.model.state.isPlan ? parseName(unit) : undefined;
  const { step, lane } = locate(history, id, named ? laneName(named) : unit);
  const views = (await triesIn(session, run, history, lane)).filter((each) => each.try === (named?.try ?? each.try));
  if (views.length === 0) {
    throw new PawlError("UNIT_NOT_FOUND", `${unit} of run ${id} has had no try`, { hint: hintFor(history, step, id) });
  }
  if (below.length > 0) {
    const child = views.findLast((each) => each.child)?.child;
    if (child !== undefined) return tries(session, child, below.join("/"));
    throw new PawlError("UNIT_NOT_FOUND", `${unit} of run ${id} has started no child run`);
  }
  const found: Try[] = [];
  for (const { span, ...view } of views)
    found.push({ ...view, diff: (span === undefined ? undefined : await diffOfSpan(session, id, span)) ?? null });
  return found;
}

function hintFor(history: History, step: string, id: string): string {
  const worked = history.attempts.get(step)?.filter(({ unit }) => isOwnWork(unit)) ?? [];
  const units = [...new Set(worked.map(({ unit }) => laneName(unit)))];
  if (units.length === 0) return `See why with: pawl status ${id}`;
  return `Name one of its units: ${units.slice(0, LISTED).join(", ")}${units.length > LISTED ? " and more" : ""}.`;
}

// A canceled run does nothing more. Its `if: always` steps and its cleanups are the work of another run, its teardown.
import { resolve } from "node:path";
import type { Json } from "../../base/json.ts";
import type { Plan } from "../../plan/plan.ts";
import { hasTeardown } from "../../plan/teardown.ts";
import { noFiles } from "../../workspace/no-files.ts";
import { childPlan, FLOW, type FlowInput } from "../input.ts";
import { Pace } from "../limits/rest.ts";
import { formatName, type UnitId } from "../names.ts";
import { readCanceled } from "../record/canceled.ts";
import { stepOptions } from "../record/record.ts";
import { withFiles } from "../record/turn.ts";
import { type Location, localFolderOf, type Place, type Scope } from "../scope.ts";

type Cause = NonNullable<FlowInput["teardown"]>["error"];

/** Runs the teardown of a child that was canceled, as a further child. `location` is where the unit worked. */
export async function tearDownChild(
  scope: Scope,
  child: { id: string; unit: UnitId; location: Location },
  error: Cause,
): Promise<void> {
  const { tree, steps } = scope;
  const { records } = tree.services;
  const plan = childPlan(scope.plan, child.unit.step);
  if (!plan || !hasTeardown(plan)) return;
  const [canceled, given] = await withFiles(scope, () =>
    Promise.all([readCanceled(records, child.id), records.value(child.id, 1)]),
  );
  if (!canceled?.wasGoing) return;
  const stored = given as FlowInput;
  if (stored.item) {
    // The run of a queued item only stands between the map and the child.
    for (const [id, unit] of canceled.children) await tearDownChild(scope, { ...child, id, unit }, error);
    return;
  }
  const id: UnitId = { ...child.unit, role: "teardown", pass: canceled.count };
  const place: Place = {
    ...{ tree, plan, pace: new Pace(), parentLedger: scope.ledger, stepsAbove: [] },
    location: locationOf(child.location, localFolderOf(tree, stored.folder), plan),
    unitPath: `${scope.unitPath}${formatName(id)}/`,
  };
  const input: FlowInput = { ...stored, teardown: { of: child.id, error } };
  const options = { ...stepOptions({}, id), labels: { name: `${plan.name} teardown`, folder: stored.folder } };
  const body = (context: Parameters<Scope["interpret"]>[0]): Promise<Json> => scope.interpret(context, place);
  await steps.runWorkflow({ name: FLOW, body }, input, options);
}

/** A child may have worked in a worktree, which a cancel leaves as it is. Its files are not recorded any more. */
function locationOf({ workspace, folder: above }: Location, own: string, { workingDirectory = "." }: Plan): Location {
  const folder = resolve(own, workingDirectory);
  return { workspace: own === above ? workspace : noFiles(folder), folder };
}

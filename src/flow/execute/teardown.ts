// A canceled run does nothing more. A separate run, its teardown, runs its `if: always` steps and its cleanups.
import { resolve } from "node:path";
import type { Json } from "../../base/json.ts";
import type { Plan } from "../../plan/plan.ts";
import { hasTeardown } from "../../plan/teardown.ts";
import { noFiles } from "../../workspace/no-files.ts";
import { childPlan, FLOW, type FlowInput } from "../input.ts";
import { IdleTracker } from "../limits/permits.ts";
import { formatName, type UnitId } from "../names.ts";
import { readCanceled } from "../record/canceled.ts";
import { stepOptions } from "../record/record.ts";
import { withFiles } from "../record/turn.ts";
import { type Location, localFolderOf, type Scope, type TreePosition } from "../scope.ts";

type Cause = NonNullable<FlowInput["teardown"]>["error"];

/** Runs the teardown of a canceled child as another child run. `location` is where the unit worked. */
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
  if (!canceled?.wasActive) return;
  const stored = given as FlowInput;
  if (stored.item) {
    // The run of a queued item only wraps the real child, so that child is torn down instead.
    for (const [id, unit] of canceled.children) await tearDownChild(scope, { ...child, id, unit }, error);
    return;
  }
  const id: UnitId = { ...child.unit, role: "teardown", pass: canceled.count };
  const position: TreePosition = {
    ...{ tree, plan, idleTracker: new IdleTracker(), parentLedger: scope.ledger, stepsAbove: [] },
    location: locationOf(child.location, localFolderOf(tree, stored.folder), plan),
    unitPath: `${scope.unitPath}${formatName(id)}/`,
  };
  const input: FlowInput = { ...stored, teardown: { of: child.id, error } };
  const options = { ...stepOptions({}, id), labels: { name: `${plan.name} teardown`, folder: stored.folder } };
  const body = (context: Parameters<Scope["interpret"]>[0]): Promise<Json> => scope.interpret(context, position);
  await steps.runWorkflow({ name: FLOW, body }, input, options);
}

/** A child may have worked in a worktree, which a cancel leaves in place. Changes there are no longer recorded. */
function locationOf({ workspace, folder: above }: Location, own: string, { workingDirectory = "." }: Plan): Location {
  const folder = resolve(own, workingDirectory);
  return { workspace: own === above ? workspace : noFiles(folder), folder };
}

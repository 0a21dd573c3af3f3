// Attributes changes in the artifacts folder to the work that made them, so that a rerun can copy them.
import { isObject } from "../../base/json.ts";
import type { Change } from "../../workspace/artifacts/history.ts";
import { machineFault } from "../errors.ts";
import { formatName, type UnitId } from "../names.ts";
import type { Scope } from "../scope.ts";
import type { ReusableResult } from "./reuse.ts";

function workName(run: string, id: UnitId): string {
  return `${run} ${formatName(id)}`;
}

export async function beginWork({ tree, run }: Scope, id: UnitId): Promise<void> {
  await tree.artifacts?.begin(workName(run.id, id));
}

export async function endWork({ tree, run }: Scope, id: UnitId): Promise<void> {
  await tree.artifacts?.end(workName(run.id, id));
}

export function artifactsOf({ tree }: Scope, { source }: ReusableResult, id: UnitId): Change[] {
  return tree.services.artifacts?.of(source.tree).changesBy(workName(source.run, id)) ?? [];
}

/** Applies the artifact changes of reused work to this run's artifacts folder. */
export async function copyArtifacts(scope: Scope, reused: ReusableResult, id: UnitId): Promise<void> {
  const { artifacts, services } = scope.tree;
  const changes = artifactsOf(scope, reused, id);
  if (!artifacts || !services.artifacts || changes.length === 0) return;
  const earlier = services.artifacts.of(reused.source.tree);
  await artifacts.take(changes, earlier, workName(scope.run.id, id)).catch(machineFault);
}

/** Copies a person's edits to the artifacts of earlier runs, once. Reused work does not overwrite them. */
export async function copyOutsideChanges({ tree, input, run }: Scope): Promise<void> {
  const earlier = input.past && tree.services.artifacts?.of(input.past.run);
  const work = `${run.id} outside`;
  if (!earlier || !tree.artifacts || tree.artifacts.changesBy(work).length > 0) return;
  const changes = [...earlier.changesBy(`${input.past?.run} outside`), ...(await earlier.outsideChanges())];
  if (changes.length > 0) await tree.artifacts.take(changes, earlier, work);
}

// Results are cached because the items of a map share one context, which may be large.
const rewritten = new WeakMap<object, unknown>();

/** Rewrites paths into an earlier run's artifacts folder, which reused results may hold, to point into this run's. */
export function withOwnPaths<Value>({ tree }: Scope, value: Value): Value {
  const { artifacts, services, earlierTrees } = tree;
  if (!artifacts || earlierTrees.length === 0 || value === undefined) return value;
  if (isObject(value) && rewritten.has(value)) return rewritten.get(value) as Value;
  const escaped = (path = ""): string => JSON.stringify(path).slice(1, -1);
  const before = JSON.stringify(value);
  const after = earlierTrees.reduce(
    (text, id) => text.replaceAll(escaped(services.artifacts?.of(id).folder), () => escaped(artifacts.folder)),
    before,
  );
  const result = after === before ? value : JSON.parse(after);
  if (isObject(value)) rewritten.set(value, result);
  return result;
}

// Ties the changes in the artifacts folder to the work that made them, so that a rerun can bring them along.
import { isObject } from "../../base/json.ts";
import type { Change } from "../../workspace/artifacts/history.ts";
import { machineFault } from "../errors.ts";
import { formatName, type UnitId } from "../names.ts";
import type { Scope } from "../scope.ts";
import type { Kept } from "./reuse.ts";

function workName(run: string, id: UnitId): string {
  return `${run} ${formatName(id)}`;
}

export async function beginWork({ tree, run }: Scope, id: UnitId): Promise<void> {
  await tree.artifacts?.begin(workName(run.id, id));
}

export async function endWork({ tree, run }: Scope, id: UnitId): Promise<void> {
  await tree.artifacts?.end(workName(run.id, id));
}

export function artifactsOf({ tree }: Scope, { source }: Kept, id: UnitId): Change[] {
  return tree.services.artifacts?.of(source.tree).changesBy(workName(source.run, id)) ?? [];
}

/** Makes the changes that the earlier work made. */
export async function copyArtifacts(scope: Scope, kept: Kept, id: UnitId): Promise<void> {
  const { artifacts, services } = scope.tree;
  const changes = artifactsOf(scope, kept, id);
  if (!artifacts || !services.artifacts || changes.length === 0) return;
  const earlier = services.artifacts.of(kept.source.tree);
  await artifacts.take(changes, earlier, workName(scope.run.id, id)).catch(machineFault);
}

/** Brings along what a person has changed in the artifacts of the runs before, once. No reused work replaces that. */
export async function copyOutsideChanges({ tree, input, run }: Scope): Promise<void> {
  const earlier = input.past && tree.services.artifacts?.of(input.past.run);
  const work = `${run.id} outside`;
  if (!earlier || !tree.artifacts || tree.artifacts.changesBy(work).length > 0) return;
  const changes = [...earlier.changesBy(`${input.past?.run} outside`), ...(await earlier.outsideChanges())];
  if (changes.length > 0) await tree.artifacts.take(changes, earlier, work);
}

// The items of a map share one context, which may be large.
const rewritten = new WeakMap<object, unknown>();

/** A reused result may hold a path into the artifacts folder of an earlier run. Units are given the same path in this one. */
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

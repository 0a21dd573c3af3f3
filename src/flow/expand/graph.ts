// Schedules the items of a map that depend on each other.
import { Semaphore } from "../../base/semaphore.ts";
import type { Graph } from "../../plan/graph.ts";

/** The callbacks that process each item. None of them rejects. */
export interface GraphCallbacks {
  /** Called as soon as an item's needs are met, before any other item lands. */
  prepare(index: number): Promise<boolean>;
  /** Runs the item, and returns whether it was accepted. */
  run(index: number): Promise<boolean>;
  /** Lands the item, and returns whether its work is now available to its dependents. */
  land(index: number): Promise<boolean>;
  /** Called for an item that will not start, because `need` did not succeed. */
  skip(index: number, need: number): void;
}

/**
 * Starts each item as soon as its needs have landed. An item's starting files depend only on the order of landings, so
 * a rerun that keeps the `earlier` order finds the same files and can reuse the work.
 */
export async function runGraph(graph: Graph, work: GraphCallbacks, earlier: number[]): Promise<void> {
  const { needs } = graph;
  const left = needs.map(({ length }) => length);
  const dependents = needs.map((): number[] => []);
  for (const [index, own] of needs.entries()) for (const need of own) dependents[need]?.push(index);
  const settled = needs.map(() => {
    let resolve = (): void => {};
    return { promise: new Promise<void>((settle) => (resolve = settle)), resolve };
  });
  const landsAfter = new Map(validOrder(graph, earlier).map((index, at, order) => [index, order[at - 1]]));
  const skipped = new Set<number>();
  const folder = new Semaphore(1);

  function giveUp(first: number): void {
    const lost = [first];
    for (const need of lost) {
      settled[need]?.resolve();
      for (const index of dependents[need] ?? []) {
        if (skipped.has(index)) continue;
        skipped.add(index);
        work.skip(index, need);
        lost.push(index);
      }
    }
  }

  async function land(index: number): Promise<void> {
    await settled[landsAfter.get(index) ?? -1]?.promise;
    await folder.acquire();
    const hasLanded = await work.land(index);
    for (const dependent of hasLanded ? (dependents[index] ?? []) : []) {
      if (--(left[dependent] as number) > 0) continue;
      if (await work.prepare(dependent)) start(dependent);
      else giveUp(dependent);
    }
    folder.release();
    if (hasLanded) settled[index]?.resolve();
    else giveUp(index);
  }

  function start(index: number): void {
    work.run(index).then((isAccepted) => (isAccepted ? land(index) : giveUp(index)));
  }

  for (const [index, { length }] of needs.entries()) if (length === 0) start(index);
  await Promise.all(settled.map(({ promise }) => promise));
}

/** Drops the items whose needs do not come before them in the earlier order, since following it would deadlock. */
function validOrder({ needs }: Graph, earlier: number[]): number[] {
  const kept = new Set<number>();
  for (const index of earlier) if (needs[index]?.every((need) => kept.has(need))) kept.add(index);
  return [...kept];
}

/** Groups the items into waves, where each item needs only items of earlier waves. */
export function wavesOf({ needs, order }: Graph): number[][] {
  const depths = new Map<number, number>();
  const waves: number[][] = [];
  for (const index of order) {
    const depth = (needs[index] ?? []).reduce((most, need) => Math.max(most, (depths.get(need) as number) + 1), 0);
    depths.set(index, depth);
    waves[depth] ??= [];
    waves[depth].push(index);
  }
  return waves;
}

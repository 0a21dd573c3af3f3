// The order of a map whose items wait for each other.
import { Semaphore } from "../../base/semaphore.ts";
import type { Graph } from "../../plan/graph.ts";

/** What is done with each item. None of these rejects. */
export interface GraphWork {
  /** For an item whose needs are all met, before anything else lands. */
  prepare(index: number): Promise<boolean>;
  /** Whether the item was accepted. */
  run(index: number): Promise<boolean>;
  /** Whether its work is now there for the items that need it. */
  land(index: number): Promise<boolean>;
  /** For an item that will not start, because this one that it needs came to nothing. */
  hold(index: number, need: number): void;
}

/**
 * Starts each item as soon as those that it needs have landed. The files that an item starts from follow from the order of
 * the landings alone, so a rerun that keeps the `earlier` order finds the same files, and can reuse the work.
 */
export async function runGraph(graph: Graph, work: GraphWork, earlier: number[]): Promise<void> {
  const { needs } = graph;
  const left = needs.map(({ length }) => length);
  const dependents = needs.map((): number[] => []);
  for (const [index, own] of needs.entries()) for (const need of own) dependents[need]?.push(index);
  const settled = needs.map(() => {
    let resolve = (): void => {};
    return { promise: new Promise<void>((settle) => (resolve = settle)), resolve };
  });
  const landsAfter = new Map(fitting(graph, earlier).map((index, at, order) => [index, order[at - 1]]));
  const held = new Set<number>();
  const folder = new Semaphore(1);

  function giveUp(first: number): void {
    const lost = [first];
    for (const need of lost) {
      settled[need]?.resolve();
      for (const index of dependents[need] ?? []) {
        if (held.has(index)) continue;
        held.add(index);
        work.hold(index, need);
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

/** Leaves out the items that needed other ones in the earlier run, for which that order could wait for ever. */
function fitting({ needs }: Graph, earlier: number[]): number[] {
  const kept = new Set<number>();
  for (const index of earlier) if (needs[index]?.every((need) => kept.has(need))) kept.add(index);
  return [...kept];
}

/** The items in waves, of which each needs only those before it. */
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

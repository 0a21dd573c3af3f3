// Finds the asks of a run tree, which are its questions to people and briefs to the driver, and stores their answers.
import { except } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import type { Kernel } from "../../kernel/index.ts";
import { type Ask, Asks, isOpen } from "../../views/inspect/asks.ts";
import { RunReader } from "../../views/model/reader.ts";

/** Reads one run's asks into `asks`, and returns an empty collection for each of its children. */
async function readAsks(kernel: Kernel, asks: Asks): Promise<Asks[]> {
  const reader = await RunReader.open(kernel, await kernel.get(asks.run), { asks, fromStart: true });
  const { children } = (await reader.read()).state;
  return Array.from(children, ([id, { unit, queue }]) => asks.below(id, unit, queue));
}

/** Every ask of one type that a run and its descendants have made, by name. */
export async function asksOf<Type extends Ask["note"]["type"]>(
  kernel: Kernel,
  id: string,
  type: Type,
): Promise<Map<string, Ask<Type>>> {
  const runs = [new Asks(id)];
  for (const asks of runs) for (const child of await readAsks(kernel, asks)) runs.push(child);
  const found = runs.flatMap(({ all }) => all).filter((ask): ask is Ask<Type> => ask.note.type === type);
  return new Map(found.map((ask) => [ask.name, ask]));
}

/**
 * Sends an answer unless the ask is closed, and returns the answer that counts. The feed orders concurrent answers and
 * the run takes the first, so each sender learns the winner by reading it back, without a lock.
 */
export async function send<Answer extends object>(
  kernel: Kernel,
  ask: Ask,
  answer: Answer,
): Promise<{ winner: Answer | undefined; repeated: boolean }> {
  let { answerSeq } = ask;
  const repeated = answerSeq !== undefined;
  if (isOpen(ask) && (await kernel.get(ask.run)).status !== "canceled") {
    await kernel.signal(ask.run, ask.note.signal, answer).catch(except("RUN_ENDED"));
    const asks = new Asks(ask.run);
    await readAsks(kernel, asks);
    answerSeq = asks.all.find(({ seq }) => seq === ask.seq)?.answerSeq;
  }
  const winner = answerSeq === undefined ? undefined : ((await kernel.value(ask.run, answerSeq)) as Json);
  return { winner: winner as Answer | undefined, repeated };
}

const LISTED = 10;

/** Formats the first few of a list of choices, one per line. */
export function formatChoices(lines: string[]): string {
  const more = lines.length > LISTED ? [`… and ${lines.length - LISTED} more`] : [];
  return [...lines.slice(0, LISTED), ...more].join("\n");
}

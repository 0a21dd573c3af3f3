// Steps write streams, and the user reads each as it grows, going on from the last offset after an error.
import type { Attempt } from "../../src/kernel/index.ts";
import type { Stage, User } from "./workload.ts";

const CHUNKS = 3;

export function playStreams({ world, audit }: Stage) {
  /** By `<run>/<step>`. */
  const readers = new Map<string, { values: string[]; hasEnded: boolean }>();
  let user: User | undefined;
  let attempts = 0;

  async function read({ kernel, insist }: User, stream: string): Promise<void> {
    const [id, name] = stream.split("/");
    const reader = { values: [] as string[], hasEnded: false };
    readers.set(stream, reader);
    await insist(
      () => reader.hasEnded,
      async () => {
        for await (const page of kernel.stream(id, name, { offset: reader.values.length, follow: true }))
          reader.values.push(...page.map(({ value }) => value));
        reader.hasEnded = true;
      },
    );
    // Only these let a reader end before the step has completed.
    const { feed } = audit.runs.get(id) as { feed: { type: string; name: string }[] };
    const mayEndEarly = feed.some(({ type }) => /^(run\.(failed|blocked|canceled|completed)|step\.failed)/.test(type));
    const stored = audit.streams.get(stream) ?? [];
    if (reader.values.length === stored.length) world.count("streams read to their end");
    else if (!mayEndEarly) world.fail("a reader gets every chunk once", `It stopped early in ${stream}`);
  }

  return {
    follow(given: User): void {
      user = given;
    },

    /** Writes all but an attempt's last chunk, and gives the function that writes that. */
    begin({ write, idempotencyKey: stream }: Attempt): () => void {
      const mark = ++attempts;
      for (let index = 1; index < CHUNKS; index++) write([mark, index]);
      world.soon(user?.process ?? world.nature, () => user && !readers.has(stream) && read(user, stream));
      return () => void write([mark, CHUNKS]);
    },

    finish(): void {
      for (const [stream, chunks] of audit.streams) {
        const [id, name] = stream.split("/");
        const values = chunks.map(({ value }) => JSON.parse(value));
        if (chunks.some(({ restarts }) => restarts)) world.count("streams restarted");
        const isWellMarked = values.every(([mark, index], at) =>
          at === 0 || chunks[at].restarts ? index === 1 : String(values[at - 1]) === String([mark, index - 1]),
        );
        const isCutShort = audit.runs.get(id)?.steps.get(name)?.ended.has(0) && values.at(-1)[1] !== CHUNKS;
        if (!isWellMarked || isCutShort)
          world.fail("a stream holds whole attempts in order", `${stream} holds ${JSON.stringify(chunks)}`);
        if (readers.get(stream)?.values.some((value, at) => value !== chunks[at]?.value))
          world.fail("a reader gets every chunk once", `${stream} was read as ${readers.get(stream)?.values}`);
      }
    },
  };
}

import { sha256 } from "../../base/json.ts";
import { NonRetryableError } from "../state/errors.ts";
import { withValue } from "../state/long-list.ts";
import { storedName } from "../state/names.ts";
import { owned } from "../state/owner.ts";
import { readBlob } from "../state/reads.ts";
import { Values } from "../state/values.ts";
import type { RunApi } from "../workflow.ts";
import type { Execution } from "./execution.ts";

/** An event's `data` is always JSON, whichever serializer stores its `value`. */
const PLAIN = new Values(JSON);

export function createRunApi({ run, group, history, journal, usageTracker, lifecycle, patches }: Execution): RunApi {
  const { store, values } = group.context;
  return {
    id: run.id,
    workflowName: run.workflow,
    createdAt: new Date(run.createdAt),
    startedAt: new Date(run.startedAt as number),
    parent: run.parent,
    queue: run.queue,
    isDatabaseShared: store.isShared,
    resumes: history.resumes.map((text) => values.decode(text)),
    stops: history.stops,
    cancels: history.cancels,
    openedAt: history.openedAt,
    // A run whose only event is its creation has no usage, so the read is skipped.
    usage: async () => (journal.position.seen === 1 ? {} : group.orFail(usageTracker.read())),
    patched: (name) => patches.applies(name),
    hasNote: (name) => history.notes.has(storedName("A note", name)),
    note(given, data, value) {
      const name = storedName("A note", given);
      PLAIN.encode(data, `The note ${name}`);
      history.notes.add(name);
      journal.appendLater(
        withValue({ type: "note", name, data } as const, values.encodeLazily(value, `The note ${name}`)),
      );
    },
    async keep(text) {
      // SQLite would truncate such text, and PostgreSQL would fail every write in the same commit.
      if (/[\0\p{Cs}]/u.test(text))
        throw new NonRetryableError("run.keep cannot store a NUL or half of a surrogate pair", {
          code: "VALUE_INVALID",
          hint: "Keep JSON.stringify(text) instead.",
        });
      await group.orFail(
        store.write(function* (tx) {
          if (yield* owned(tx, journal.position)) tx.keep(run.id, text);
        }),
      );
      return sha256(text);
    },
    blob: (hash) => group.orFail(store.read(readBlob(hash))),
    lifecycle,
  };
}

// Chooses the ids of Pawl's spans. This module does not load OpenTelemetry.
import { randomBytes } from "node:crypto";

interface Ids {
  traceId?: string;
  spanId?: string;
}

/** The ids for the span that is being started. They are global because a worker's module has its own copy of Pawl. */
const WANTED = Symbol.for("pawl.wantedIds");
const shared = globalThis as { [WANTED]?: Ids };

/** Each id is used only once, since a span processor may start spans of its own in the meantime. */
function take(kind: keyof Ids, bytes: number): string {
  const wanted = shared[WANTED];
  const id = wanted?.[kind] ?? randomBytes(bytes).toString("hex");
  if (wanted) wanted[kind] = undefined;
  return id;
}

/**
 * An id generator for your own OpenTelemetry SDK. It lets Pawl give its spans the same ids in every process, so that a
 * run stays one tree when it is killed or changes workers. All other spans get random ids.
 *
 * @example new NodeSDK({ idGenerator }).start()
 */
export const idGenerator = {
  generateTraceId: (): string => take("traceId", 16),
  generateSpanId: (): string => take("spanId", 8),
};

/** Makes `idGenerator` give these ids to the span that `start` starts. */
export function withIds<Result>(ids: Ids, start: () => Result): Result {
  shared[WANTED] = { ...ids };
  try {
    return start();
  } finally {
    shared[WANTED] = undefined;
  }
}

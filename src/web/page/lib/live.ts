// This module keeps the runs that are on screen up to date, over one stream.
import { type Signal, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { RunFrame, RunHead, StepCard, StepOutline } from "../../../runs/index.ts";
import { isTransient, listen, type SerializedError } from "./api.ts";
import type { Query } from "./hooks.ts";

export interface LiveRun {
  cursor: string;
  head: RunHead;
  /** A workflow in code has no outline. */
  outline?: StepOutline[];
  steps: Map<string, StepCard>;
}

const runs = new Map<string, { query: Signal<Query<LiveRun>>; users: number }>();
let stop = (): void => {};
let pending: number | undefined;

function merged(known: LiveRun | undefined, frame: RunFrame): LiveRun {
  const base = frame.isWhole ? undefined : known;
  const steps = base?.steps ?? new Map<string, StepCard>();
  for (const step of frame.steps) steps.set(step.id, step);
  const head = (frame.head ?? base?.head) as RunHead;
  return { cursor: frame.cursor, head, outline: frame.outline ?? base?.outline, steps };
}

function reconnect(): void {
  stop();
  for (const [id, { users }] of runs) if (users === 0) runs.delete(id);
  if (runs.size === 0) return;
  stop = listen("live", {
    input: () => ({ runs: [...runs].map(([run, { query }]) => ({ run, cursor: query.peek().data?.cursor })) }),
    onResult(frame) {
      const query = runs.get(frame.id)?.query;
      if (query) query.value = { data: merged(query.peek().data, frame) };
    },
    onError(error: SerializedError) {
      if (!isTransient(error)) for (const { query } of runs.values()) query.value = { error };
    },
  });
}

export function useRun(id: string): Query<LiveRun> {
  const entry = runs.get(id) ?? { query: signal({}), users: 0 };
  useEffect(() => {
    const count = (change: number): void => {
      entry.users += change;
      if (entry.users !== Math.max(change, 0)) return;
      clearTimeout(pending);
      pending = window.setTimeout(reconnect);
    };
    runs.set(id, entry);
    count(1);
    return () => count(-1);
  }, [id]);
  runs.set(id, entry);
  return entry.query.value;
}

// What must outlast a closed dialog and a reload: the outcomes of actions, and text that has been typed and not sent.
import { effect, type Signal, signal } from "@preact/signals";
import type { ErrorView } from "../../../runs/index.ts";
import type { SerializedError } from "./api.ts";
import { route } from "./route.ts";

/** A signal whose value this tab keeps. */
export function kept<Value>(key: string, initial: Value): Signal<Value> {
  const value = signal<Value>(JSON.parse(sessionStorage.getItem(key) ?? "null") ?? initial);
  effect(() => sessionStorage.setItem(key, JSON.stringify(value.value)));
  return value;
}

export interface Outcome {
  id: number;
  /** The page that it is shown on. */
  page: string;
  at: number;
  title: string;
  lines?: string[];
  error?: SerializedError | ErrorView;
}

const MOST_OUTCOMES = 50;

export const outcomes = kept<Outcome[]>("outcomes", []);

/** By dialog: its fields. */
export const drafts = kept<Record<string, Record<string, string> | undefined>>("drafts", {});

export function pageNow(): string {
  return route.value.path.join("/");
}

/** Leaves a notice, which stays until it is dismissed. */
export function tell(outcome: Omit<Outcome, "id" | "at" | "page">, page = pageNow()): void {
  const id = (outcomes.value.at(-1)?.id ?? 0) + 1;
  outcomes.value = [...outcomes.value, { ...outcome, id, page, at: Date.now() }].slice(-MOST_OUTCOMES);
}

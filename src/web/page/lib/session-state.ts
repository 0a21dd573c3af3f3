// This state must survive a closed dialog and a reload: the outcomes of actions, and text that was typed but not sent.
import { effect, type Signal, signal } from "@preact/signals";
import type { ErrorView } from "../../../runs/index.ts";
import type { SerializedError } from "./api.ts";
import { route } from "./route.ts";

/** Makes a signal whose value is saved in this tab's session storage. */
export function sessionSignal<Value>(key: string, initial: Value): Signal<Value> {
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

export const outcomes = sessionSignal<Outcome[]>("outcomes", []);

/** The unsent fields of each dialog, by the name of its draft. */
export const drafts = sessionSignal<Record<string, Record<string, string> | undefined>>("drafts", {});

export function currentPage(): string {
  return route.value.path.join("/");
}

/** Posts a notice, which stays until it is dismissed. */
export function postNotice(outcome: Omit<Outcome, "id" | "at" | "page">, page = currentPage()): void {
  const id = (outcomes.value.at(-1)?.id ?? 0) + 1;
  outcomes.value = [...outcomes.value, { ...outcome, id, page, at: Date.now() }].slice(-MOST_OUTCOMES);
}

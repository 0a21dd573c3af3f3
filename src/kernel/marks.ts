import { clearMark, getMark, listMarks, type MarkId, setMark, swapMark } from "./state/marks.ts";
import type { Store } from "./store/store.ts";

/** Reads and writes the marks in one database. `state/marks.ts` says what each operation guarantees. */
export class Marks {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Returns the values of an owner's marks, by name. */
  list(owner: string): Promise<Map<string, string>> {
    return this.#store.read(listMarks(owner));
  }

  get(id: MarkId): Promise<string | undefined> {
    return this.#store.read(getMark(id));
  }

  set(id: MarkId, value: string, blobs: string[] = []): Promise<void> {
    return this.#store.write((tx) => setMark(tx, id, value, blobs));
  }

  swap(id: MarkId, from: string | undefined, to: string): Promise<boolean> {
    return this.#store.write(() => swapMark(id, from, to));
  }

  clear(id: MarkId, value: string): Promise<void> {
    return this.#store.write(() => clearMark(id, value));
  }
}

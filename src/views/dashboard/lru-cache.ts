/** A least-recently-used cache of promises. A rejected promise is dropped. */
export class LruCache<Value> {
  readonly #values = new Map<string, Promise<Value>>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: string, make: () => Promise<Value>): Promise<Value> {
    const value = this.#values.get(key) ?? make();
    if (!this.#values.delete(key)) value.catch(() => this.#values.delete(key));
    this.#values.set(key, value);
    if (this.#values.size > this.#capacity) this.#values.delete(this.#values.keys().next().value as string);
    return value;
  }
}

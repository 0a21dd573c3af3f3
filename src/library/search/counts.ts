// Packs a term's counts in an asset's three fields into 16 bits. Each count saturates at its field's maximum.
export interface Field {
  shift: number;
  max: number;
}

export const NAME: Field = { shift: 14, max: 3 };
export const DESCRIPTION: Field = { shift: 9, max: 31 };
export const BODY: Field = { shift: 0, max: 511 };

export function countIn(counts: number, { shift, max }: Field): number {
  return (counts >> shift) & max;
}

function withOneMore(counts: number, field: Field): number {
  return countIn(counts, field) < field.max ? counts + (1 << field.shift) : counts;
}

/** Counts terms, in the order in which they are first met. Terms are hashes already, so this is faster than a Map. */
export class TermCounter {
  readonly terms: number[] = [];
  readonly counts: number[] = [];
  /** An open-addressing hash table, at most half full. Each slot holds a term's index plus one, or 0 if it is free. */
  #slots = new Int32Array(2048);

  add(term: number, field: Field): void {
    const slot = this.#slotOf(term);
    const index = (this.#slots[slot] as number) - 1;
    if (index >= 0) {
      this.counts[index] = withOneMore(this.counts[index] as number, field);
      return;
    }
    this.counts.push(withOneMore(0, field));
    this.#slots[slot] = this.terms.push(term);
    if (2 * this.terms.length > this.#slots.length) this.#grow();
  }

  #slotOf(term: number): number {
    const slots = this.#slots;
    const mask = slots.length - 1;
    let slot = (term >>> 1) & mask;
    while (slots[slot] !== 0 && this.terms[(slots[slot] as number) - 1] !== term) slot = (slot + 1) & mask;
    return slot;
  }

  #grow(): void {
    this.#slots = new Int32Array(4 * this.#slots.length);
    for (const [index, term] of this.terms.entries()) this.#slots[this.#slotOf(term)] = index + 1;
  }
}

// How often a term occurs in each of an asset's three fields, in 16 bits. A count stops at its field's most.
export interface Field {
  shift: number;
  most: number;
}

export const NAME: Field = { shift: 14, most: 3 };
export const DESCRIPTION: Field = { shift: 9, most: 31 };
export const BODY: Field = { shift: 0, most: 511 };

export function countIn(counts: number, { shift, most }: Field): number {
  return (counts >> shift) & most;
}

export function withOneMore(counts: number, field: Field): number {
  return countIn(counts, field) < field.most ? counts + (1 << field.shift) : counts;
}

/** A shorter sentence, such as a heading, says too little alone, and is joined to its neighbour. */
const MIN_WORDS = 5;
/** Each sentence costs a pass through the model. */
const MAX_SENTENCES = 24;

const isShort = (text: string): boolean => text.split(/\s+/, MIN_WORDS).length < MIN_WORDS;

/** The model knows only English, and any two texts in another script look alike to it. */
function isReadable(text: string): boolean {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  return 2 * count(/[a-z]/gi) > count(/\p{L}/gu);
}

/** Returns the parts of a query that are each embedded. */
export function sentencesOf(query: string): string[] {
  const sentences: string[] = [];
  const parts = query.split(/(?<=[.!?])\s|\n/).flatMap((part) => part.trim() || []);
  for (const [index, part] of parts.entries()) {
    const last = sentences.at(-1);
    const joins = last !== undefined && (isShort(last) || (index === parts.length - 1 && isShort(part)));
    sentences.push(joins ? `${sentences.pop()} ${part}` : part);
  }
  return sentences.filter(isReadable).slice(0, MAX_SENTENCES);
}

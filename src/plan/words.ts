import leven from "leven";

const MAX_QUOTE_LENGTH = 80;
const MAX_LISTED = 12;
const INVISIBLE = /[\u007f-\u00a0\u2000-\u200f\u2028-\u202f\u3000\ufeff]/g;

/** Quotes a user's text for a message. It is shortened, and invisible characters are escaped. */
export function quote(text: string): string {
  const short = text.length > MAX_QUOTE_LENGTH ? `${text.slice(0, MAX_QUOTE_LENGTH)}…` : text;
  return JSON.stringify(short).replace(INVISIBLE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function count(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** Returns the choice that `word` is most likely a typo for. */
export function nearest(word: string, choices: Iterable<string>): string | undefined {
  const plain = (text: string): string => text.slice(0, MAX_QUOTE_LENGTH).toLowerCase().replace(/[-_ ]/g, "");
  const letters = (text: string): string => [...plain(text)].sort().join("");
  let best: string | undefined;
  let least = Math.min(word.length, Math.max(3, word.length / 3));
  const typed = plain(word);
  for (const choice of choices) {
    const edits = leven(typed, plain(choice));
    // Two swapped letters are two edits, but count as one typo.
    const distance = edits === 2 && letters(word) === letters(choice) ? 1 : edits;
    if (distance < least) [best, least] = [choice, distance];
  }
  return best;
}

/** Returns the fix to suggest for a name that is not among the choices. */
export function suggest(word: string, choices: Iterable<string>): string {
  const all = [...choices];
  const near = nearest(word, all);
  if (near !== undefined) return `Did you mean ${quote(near)}?`;
  if (all.length === 0) return "There are none to choose from.";
  return `Choose from: ${all.slice(0, MAX_LISTED).join(", ")}${all.length > MAX_LISTED ? ", …" : "."}`;
}

import { type Form, formsOf } from "./forms.ts";

export interface Find {
  start: number;
  /** Where the longest secret that starts here ends; `start` if none is whole. */
  end: number;
  /** The text ran out inside a secret, so what comes next may complete it. */
  isOpen: boolean;
}

const ESCAPE = String.raw`(?:\x1b|\\u001b)`;
/** A colour, as `grep --color` puts one in the middle of a secret. It is not seen, and is dropped when the text is shown. */
const COLOUR = String.raw`${ESCAPE}(?:\[[\d;:]{0,32}[mK]|\(B)`;
const COLOURS = new RegExp(`(?:${COLOUR}){1,4}`, "y");
/** A text that ends inside one. */
const UNFINISHED = new RegExp(String.raw`(?:${ESCAPE}(?:\[[\d;:]{0,32}|\()?|\\(?:u(?:0(?:01?)?)?)?)$`, "y");
/** How much longer colours are expected to make a lead. */
const COLOUR_REACH = 256;

function patternOf(lead: string[][]): string {
  const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return lead.map((spellings) => `(?:${spellings.map(literal).join("|")})`).join(`(?:${COLOUR}){0,4}`);
}

/** Where a secret may go on from this place. */
function pastColours(text: string, place: number, find: Find): number[] {
  if (text[place] !== "\x1b" && text[place] !== "\\") return [place];
  COLOURS.lastIndex = place;
  const end = COLOURS.test(text) ? COLOURS.lastIndex : place;
  UNFINISHED.lastIndex = end;
  find.isOpen ||= UNFINISHED.test(text);
  return [place, end];
}

/** One spelling may begin another, as `%` does `%25`, so every place that the form can have reached is followed. */
function follow({ spellingsAt }: Form, text: string, find: Find): void {
  let places = [find.start];
  for (let index = 0, spellings = spellingsAt(0); spellings; spellings = spellingsAt(++index)) {
    const next: number[] = [];
    for (const place of index === 0 ? places : places.flatMap((each) => pastColours(text, each, find))) {
      for (const spelling of spellings) {
        const end = place + spelling.length;
        if (end > text.length) find.isOpen ||= spelling.startsWith(text.slice(place));
        else if (text.startsWith(spelling, place) && !next.includes(end)) next.push(end);
      }
    }
    if (next.length === 0) return;
    places = next;
  }
  find.end = Math.max(find.end, ...places);
}

/** Finds every form of some secrets. One regular expression skips over all the text where none begins. */
export class Finder {
  readonly #byFirst = new Map<string | undefined, Form[]>();
  readonly #leads: RegExp;
  /** The longest lead. This near the end of a text, the expression may miss one that is cut short. */
  readonly #reach: number;

  /** There must be at least one secret, and none may be empty. */
  constructor(secrets: string[]) {
    const forms = secrets.flatMap(formsOf);
    for (const form of forms) {
      for (const first of new Set(form.spellingsAt(0)?.map((spelling) => spelling[0]))) {
        this.#byFirst.set(first, [...(this.#byFirst.get(first) ?? []), form]);
      }
    }
    const leads = forms.map(({ spellingsAt, lead }) => Array.from({ length: lead }, (_, at) => spellingsAt(at) ?? []));
    const longest = (spellings: string[]): number => Math.max(...spellings.map(({ length }) => length));
    this.#leads = new RegExp(leads.map(patternOf).join("|"), "g");
    this.#reach =
      COLOUR_REACH + Math.max(...leads.map((lead) => lead.reduce((sum, spellings) => sum + longest(spellings), 0)));
  }

  /** The first place, from `from` on, where a secret starts or may yet start. */
  next(text: string, from: number): Find | undefined {
    const near = text.length - this.#reach;
    for (let start = from; start < text.length; start++) {
      if (start < near) {
        this.#leads.lastIndex = start;
        start = Math.min(this.#leads.exec(text)?.index ?? near, near);
      }
      const find = { start, end: start, isOpen: false };
      for (const form of this.#byFirst.get(text[start]) ?? []) follow(form, text, find);
      if (find.isOpen || find.end > start) return find;
    }
    return undefined;
  }
}

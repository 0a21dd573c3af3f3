import { PawlError } from "../base/errors.ts";
import { quote, suggest } from "../plan/words.ts";

export interface Section {
  /** What follows the `#` in a ref. */
  anchor: string;
  /** The text from the heading to the next heading of the same or a higher level. */
  text: string;
}

const HEADING = /^ {0,3}(#{1,6})[ \t]+(.*)$/s;
const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;

/** Makes an anchor as GitHub does, so that a link into a file and a ref agree. */
function anchorOf(title: string): string {
  const words = title.normalize().replace(/[^\p{L}\p{N}\p{M}\s_-]/gu, "");
  return words.trim().toLowerCase().replace(/\s/g, "-");
}

export function sectionsOf(body: string): Section[] {
  const sections: Section[] = [];
  const open: { section: Section; level: number; start: number }[] = [];
  const uses = new Map<string, number>();
  let fence: string | undefined;
  let offset = 0;
  const closeDownTo = (level: number): void => {
    for (let last = open.at(-1); last && last.level >= level; last = open.at(-1)) {
      last.section.text = body.slice(last.start, offset).trimEnd();
      open.pop();
    }
  };
  for (const line of body.split("\n")) {
    const [, mark, info = ""] = FENCE.exec(line) ?? [];
    const [, hashes, title = ""] = HEADING.exec(line) ?? [];
    if (fence) {
      if (mark?.startsWith(fence) && info.trim() === "") fence = undefined;
    } else if (mark) fence = mark;
    else if (hashes) {
      closeDownTo(hashes.length);
      const anchor = anchorOf(title);
      const earlier = uses.get(anchor) ?? 0;
      uses.set(anchor, earlier + 1);
      const section = { anchor: earlier > 0 ? `${anchor}-${earlier}` : anchor, text: "" };
      sections.push(section);
      open.push({ section, level: hashes.length, start: offset });
    }
    offset += line.length + 1;
  }
  closeDownTo(1);
  return sections;
}

/** Returns the section that an anchor or a heading's own words name. */
export function findSection(body: string, heading: string, ref: string): Section {
  const sections = sectionsOf(body);
  const loosely = (anchor: string): string => anchor.replace(/[-_]+/g, "-");
  const wanted = anchorOf(heading);
  const found =
    sections.find(({ anchor }) => anchor === wanted) ??
    sections.find(({ anchor }) => loosely(anchor) === loosely(wanted));
  if (found) return found;
  const anchors = sections.map(({ anchor }) => anchor);
  throw new PawlError("NOT_FOUND", `${ref} has no section ${quote(heading)}`, { hint: suggest(wanted, anchors) });
}

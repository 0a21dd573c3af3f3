import type { Position, SourceFile } from "../source.ts";
import { quote, suggest } from "../words.ts";

export interface Section {
  at: Position;
  instructions: string;
  /** The rubric's text may be empty. */
  rubric?: { at: Position; text: string };
}

export interface Markdown {
  lines: string[];
  /** This is absent if the file has no frontmatter, or never closes it. */
  frontmatter?: { text: string; firstLine: number };
  /** The index of the body's first line. */
  bodyStart: number;
}

/** A step's id, and the index of the line where it was met. */
interface Mention {
  index: number;
  id: string;
}

const HEADING = /^ {0,3}(#{1,6})(?:[ \t]+(.*))?$/s;
// A fence may open on the first line of a list item.
const FENCE = /^([ \t]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+){0,9})(`{3,}|~{3,})(.*)$/s;
const GATE = /^gate[ \t]?:?$/i;
const ANY_HEADING = /^ {0,3}#+\s*([\w-]+)$/;
// Matches what a person may type for a gate heading, but that does not start a gate.
const NEARLY_GATE =
  /^[\s>*+\u200b-]*#+[\s*_`[\u200b-\u2bff\ud83c-\udfff]{0,16}gates?(?![a-z\d\u00c0-\u024f-]|_[a-z\d])/i;
const GATE_IN_WORDS = /^[*_]{0,2}gate:?[*_]{0,2}:?$/i;
const WRITE_GATE = "For a gate, write exactly `### gate` on a line of its own in the step's section. Else reword it.";

export function splitMarkdown(text: string): Markdown {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trimEnd());
  const open = lines.findIndex((line) => line !== "");
  const close = lines[open] === "---" ? lines.indexOf("---", open + 1) : -1;
  if (close < 0) return { lines, bodyStart: 0 };
  const frontmatter = { text: `${lines.slice(open + 1, close).join("\n")}\n`, firstLine: open + 2 };
  return { lines, frontmatter, bodyStart: close + 1 };
}

/** Joins the lines, without the blank ones at either end. */
export function joinLines(lines: string[]): string {
  return lines.join("\n").replace(/^\n+/, "").trimEnd();
}

function headingOf(line: string): { level: number; title: string } | undefined {
  const [, hashes, text = ""] = HEADING.exec(line) ?? [];
  return hashes ? { level: hashes.length, title: text.replace(/[ \t]#+$/, "").trimEnd() } : undefined;
}

function lineAt(index: number): Position {
  return { line: index + 1, column: 1 };
}

/** Reads the body's headings in one pass. Whatever could make a gate or a section vanish is reported. */
class Scanner {
  readonly sections = new Map<string, Section>();
  readonly #lines: string[];
  readonly #ids: Set<string>;
  readonly #source: SourceFile;
  #open: { id: string; start: number; gate?: number; stray?: Mention } | undefined;
  /**
   * Code fences that contain a step's heading and a gate. Such a fence is an error unless the step has a section
   * elsewhere.
   */
  readonly #suspects: Mention[] = [];
  /** Headings that name a step without starting its section, so that the gate below goes to the step above. */
  readonly #strays: Mention[] = [];

  constructor(lines: string[], ids: Set<string>, source: SourceFile) {
    this.#lines = lines;
    this.#ids = ids;
    this.#source = source;
  }

  scan(start: number): void {
    for (let index = start; index < this.#lines.length; index++) {
      index = this.#skipFence(index) ?? this.#readLine(index);
    }
    this.#close(this.#lines.length);
    for (const { index, id } of this.#suspects) {
      if (!this.sections.has(id)) this.#reportRunaway(index, `the section ${quote(id)} and a gate`);
    }
    for (const { index, id } of this.#strays) {
      const message = `This does not start the section ${quote(id)}, so the gate below would go to another step`;
      const fix = `Write \`## ${id}\`, with one ordinary space. If it is not a step's heading, reword it.`;
      if (!this.sections.has(id)) this.#source.error(lineAt(index), message, fix);
    }
  }

  /** If a code fence opens on this line, returns the index of the line that closes it. */
  #skipFence(start: number): number | undefined {
    const [, indent = "", mark, info = ""] = FENCE.exec(this.#lines[start] as string) ?? [];
    if (!mark || (mark[0] === "`" && info.includes("`"))) return undefined;
    let isReopened = false;
    let end = start + 1;
    for (; end < this.#lines.length; end++) {
      const [, before = "", other = "", rest] = FENCE.exec(this.#lines[end] as string) ?? [];
      if (!other.startsWith(mark) || before.length > indent.length + 3) continue;
      if (rest === "" && before.trim() === "") break;
      isReopened = true;
    }
    if (end < this.#lines.length) this.#checkFenced(start, end, isReopened);
    else
      this.#source.error(lineAt(start), "This code fence is never closed", `End the block with ${mark.slice(0, 20)}.`);
    return end;
  }

  /** Detects a fence that was left open. The next block's fence closes it, which would hide any gate in between. */
  #checkFenced(start: number, end: number, isReopened: boolean): void {
    const headings = this.#lines.slice(start + 1, end).flatMap((line) => headingOf(line) ?? []);
    const hasGate = headings.some(({ level, title }) => level > 2 && GATE.test(title));
    if (!hasGate) return;
    const step = headings.find(({ level, title }) => level === 2 && this.#ids.has(title));
    if (isReopened) this.#reportRunaway(start, "a gate and the start of another block");
    else if (step) this.#suspects.push({ index: start, id: step.title });
  }

  #reportRunaway(index: number, what: string): void {
    const fix = "Close it sooner. If all of that is an example, give the outer fence more backticks.";
    this.#source.error(lineAt(index), `This code fence extends over ${what}`, fix);
  }

  #readLine(index: number): number {
    const line = this.#lines[index] as string;
    const heading = headingOf(line);
    const isStep = heading?.level === 2 && this.#ids.has(heading.title);
    const isTitle = heading?.level === 1 && !this.#open && !GATE.test(heading.title);
    if (heading && heading.level > 2 && GATE.test(heading.title)) {
      this.#startGate(index);
    } else if (!isStep && !isTitle && NEARLY_GATE.test(line)) {
      this.#source.error(lineAt(index), `${quote(line.trim())} looks like a gate and does not start one`, WRITE_GATE);
    } else if (heading?.level === 2) {
      this.#startSection(heading.title, index);
    } else if (GATE_IN_WORDS.test(line)) {
      const code = /^(-+|=+)$/.test(this.#lines[index + 1] ?? "") ? undefined : "warning";
      this.#source.error(lineAt(index), "Only a # heading starts a gate", WRITE_GATE, code);
    } else if (this.#open) {
      const id = ANY_HEADING.exec(line)?.[1] ?? "";
      if (this.#ids.has(id)) this.#open.stray = { index, id };
    }
    return index;
  }

  #startGate(index: number): void {
    if (!this.#open) {
      this.#source.error(lineAt(index), "This gate is outside any step's section", "Put `## <step id>` above it.");
    } else if (this.#open.gate === undefined) {
      this.#open.gate = index;
      if (this.#open.stray) this.#strays.push(this.#open.stray);
    } else {
      const fix = "Join the two rubrics, or put the next step's `## <step id>` heading between them.";
      this.#source.error(lineAt(index), `The section ${quote(this.#open.id)} has a second gate`, fix);
    }
  }

  #startSection(id: string, index: number): void {
    this.#close(index);
    this.#open = { id, start: index };
    if (!this.#ids.has(id)) {
      const fix = (): string => `${suggest(id, this.#ids)} For a heading inside a section, use ###.`;
      this.#source.error(lineAt(index), `The heading ${quote(id)} names no step`, fix);
    } else if (this.sections.has(id)) {
      this.#source.error(lineAt(index), `The step ${quote(id)} has a second section`, "Join the two.");
    }
  }

  #close(end: number): void {
    if (!this.#open) return;
    const { id, start, gate } = this.#open;
    const section: Section = { at: lineAt(start), instructions: joinLines(this.#lines.slice(start + 1, gate ?? end)) };
    if (gate !== undefined) section.rubric = { at: lineAt(gate), text: joinLines(this.#lines.slice(gate + 1, end)) };
    this.sections.set(id, section);
  }
}

export function readSections(
  { lines, bodyStart }: Markdown,
  ids: Set<string>,
  source: SourceFile,
): Map<string, Section> {
  const scanner = new Scanner(lines, ids, source);
  scanner.scan(bodyStart);
  return scanner.sections;
}

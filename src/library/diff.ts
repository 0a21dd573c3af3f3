import { createTwoFilesPatch, FILE_HEADERS_ONLY, formatPatch } from "diff";

/** Finding the shortest diff takes time that is quadratic in the number of edits. */
const MAX_EDITS = 2000;

/** Returns a unified diff. If the texts have little in common, it removes all of one and adds all of the other. */
export function diffOf(file: string, before: string, after: string): string {
  const [oldFileName, newFileName] = [`a/${file}`, `b/${file}`];
  const options = { context: 3, maxEditLength: MAX_EDITS, headerOptions: FILE_HEADERS_ONLY };
  const shortest = createTwoFilesPatch(oldFileName, newFileName, before, after, undefined, undefined, options);
  if (shortest !== undefined) return shortest;
  const marked = (text: string, mark: string): string[] =>
    (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => mark + line.replace(/\n$/, ""));
  const [out, into] = [marked(before, "-"), marked(after, "+")];
  const hunk = { oldStart: 1, oldLines: out.length, newStart: 1, newLines: into.length, lines: [...out, ...into] };
  return formatPatch(
    { oldFileName, newFileName, oldHeader: undefined, newHeader: undefined, hunks: [hunk] },
    FILE_HEADERS_ONLY,
  );
}

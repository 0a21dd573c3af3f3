import { asText } from "../../base/json.ts";
import type { Brief, BriefView, Question, QuestionView } from "../../runs/index.ts";
import { bold, count, diffLines, dim, hanging, type Line, toned, verbatim } from "../text.ts";
import { mark } from "./status.ts";

const MARGIN = dim("  │ ");

function changeLines({ diff, diffError }: Question): Line[] {
  if (diffError !== undefined) return verbatim(`They cannot be shown here: ${diffError}`, MARGIN);
  if (diff === null) return [];
  return diff === "" ? [[MARGIN, dim("No file has changed.")]] : diffLines(diff, MARGIN);
}

/** Formats a question with its result and its diff. `clip` shortens those two, and says how to see the rest. */
export function questionLines(asked: Question, clip?: { lines: number; hint: string }): Line[] {
  const { name, item, question, output } = asked;
  const shown = typeof output === "string" ? output : JSON.stringify(output, null, 2);
  const section = (title: string, lines: Line[]): Line[] => {
    if (lines.length === 0) return [];
    if (!clip || lines.length <= clip.lines + 1) return [[dim(`  ${title}`)], ...lines];
    const rest = `  … ${count(lines.length - clip.lines, "more line")}. ${clip.hint}`;
    return [[dim(`  ${title}`)], ...lines.slice(0, clip.lines), [toned("yellow", rest)]];
  };
  return [
    ...hanging([mark("waiting"), bold(` ${name}`), item === undefined ? "" : ` [${item}]`, ": "], question),
    ...(asked.answer && output === null ? [] : section(asked.answer ? "About" : "Result", verbatim(shown, MARGIN))),
    ...section(
      "Choices",
      (asked.choices ?? []).flatMap((choice) => verbatim(asText(choice), MARGIN)),
    ),
    ...section("Changes", changeLines(asked)),
  ];
}

export function verdictLines({ approve = "", reject = "", answer }: QuestionView): Line[] {
  if (answer) return [["  Answer: ", bold(answer)]];
  return [
    ["  Approve: ", bold(approve)],
    ["  Reject:  ", bold(reject)],
  ];
}

/** Describes what a step with open questions or briefs is waiting for. */
export function askedText(questions: QuestionView[] = [], briefs: BriefView[] = []): string[] {
  const several = (list: unknown[], noun: string): string => (list.length > 1 ? ` (${count(list.length, noun)})` : "");
  return [
    ...(questions.length > 0 ? [`waiting for a person${several(questions, "question")}`] : []),
    ...(briefs.length > 0 ? [`waiting for the driver${several(briefs, "unit")}`] : []),
  ];
}

const WORKTREE_NOTE =
  "It is a worktree: all that is left in it counts as work, and it is removed afterwards. Report from outside it.";

/** Returns the lines that are printed above a brief's prompt. */
export function briefHead({ unit, item, folder, inWorktree, until }: Brief): Line[] {
  return [
    [bold(`==> ${unit}${item === undefined ? "" : ` [${item}]`} <==`)],
    [dim("Folder: "), folder],
    ...(inWorktree ? [[dim(WORKTREE_NOTE)]] : []),
    ...(until === undefined ? [] : [[dim("Due by: "), until]]),
    [],
  ];
}

export function briefFoot({ report }: Brief): Line[] {
  return [
    [],
    ["Report with:  ", bold(`${report} --result '<answer>'`), dim("  (or --file <path>, or stdin; add --tokens <n>)")],
    ["Or give up:   ", `${report} --fail '<why>'`],
    [],
  ];
}

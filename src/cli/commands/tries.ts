import { asText, type Json } from "../../base/json.ts";
import type { AttemptView, Try, VerdictView } from "../../runs/index.ts";
import { type Context, EXIT, printJson, printText } from "../context.ts";
import { bold } from "../text.ts";

type Section = [title: string, text: string];

function verdictSection({ by, passed, isVoid, feedback }: VerdictView): Section {
  const outcome = isVoid ? "void, because files had changed" : passed ? "passed" : "not passed";
  return [`verdict of ${by === "until" ? "the loop's check" : `the ${by}`}: ${outcome}`, feedback ?? ""];
}

function errorSections({ error, attempt = 1 }: AttemptView): Section[] {
  const title = attempt > 1 ? `error of attempt ${attempt}` : "error";
  return error ? [[title, [error.message, error.tail].filter(Boolean).join("\n")]] : [];
}

function sectionsOf({ prompts, questions = [], result, child, diff, verdicts, attempts, isReused }: Try): Section[] {
  const sent = (whom: string, title: string): Section[] =>
    prompts.filter(({ to }) => to === whom).map(({ text }) => [title, text]);
  const optional = (title: string, value: Json | undefined): Section[] =>
    value === undefined ? [] : [[title, asText(value)]];
  const sections = [
    ...sent("unit", "prompt"),
    ...optional("child run", child),
    ...questions.flatMap(({ question, answer }) => [...optional("question", question), ...optional("answer", answer)]),
    ...attempts.flatMap(errorSections),
    ...optional(isReused ? "reused result" : "result", result),
    ...optional("diff", diff || undefined),
    ...sent("judge", "prompt of the judge"),
    ...verdicts.map(verdictSection),
  ];
  return sections.length > 0 ? sections : [[attempts.at(-1)?.status ?? "pending", ""]];
}

export async function tries(context: Context, first: string, second: string | undefined): Promise<number> {
  const { app, out } = context;
  const found = await app.tries(await app.find(second === undefined ? undefined : first), second ?? first);
  if (context.json) printJson(context, found);
  for (const each of context.json ? [] : found) {
    for (const [title, text] of sectionsOf(each)) {
      out.print([[bold(`==> ${each.name}: ${title} <==`)]]);
      printText(context, text === "" || text.endsWith("\n") ? text : `${text}\n`);
    }
  }
  return EXIT.ok;
}

import type { Try, VerdictView } from "../../app/index.ts";
import { asText } from "../../base/json.ts";
import { type Context, EXIT, printJson, printText } from "../context.ts";
import { bold } from "../text.ts";

function verdictText({ by, passed, isVoid, feedback }: VerdictView): [string, string] {
  const fate = isVoid ? "void, because files had changed" : passed ? "passed" : "not passed";
  return [`verdict of ${by === "until" ? "the loop's check" : `the ${by}`}: ${fate}`, feedback ?? ""];
}

function sectionsOf({ prompts, result, diff, verdicts, attempts, isReused }: Try): [title: string, text: string][] {
  const sent = (whom: string, title: string): [string, string][] =>
    prompts.filter(({ to }) => to === whom).map(({ text }) => [title, text]);
  return [
    ...sent("unit", "prompt"),
    ...attempts.flatMap(({ error }): [string, string][] => (error ? [["error", error.message]] : [])),
    ...(result === undefined ? [] : [[isReused ? "reused result" : "result", asText(result)] as [string, string]]),
    ...(diff ? [["diff", diff] as [string, string]] : []),
    ...sent("judge", "prompt of the judge"),
    ...verdicts.map(verdictText),
  ];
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

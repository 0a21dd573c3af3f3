// Checks a skill against the Agent Skills specification. Pawl loads a skill that violates it, but a stricter agent may
// not.
import { basename, dirname } from "node:path";
import { load, YAMLException } from "js-yaml";
import { messageOf, type Problem } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { MAX_PROBLEMS } from "../plan/report.ts";
import { count, quote } from "../plan/words.ts";
import { MAX_DESCRIPTION_LENGTH } from "./content.ts";
import { readFields, splitParts } from "./frontmatter.ts";

const KEYS = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const NAME = /^(?=.{1,64}$)[a-z\d]+(-[a-z\d]+)*$/;

export function specViolationsOf(text: string, path: string, file: string): Problem[] {
  const problems: Problem[] = [];
  const { head, headLine, problem } = splitParts(text);
  const report = (line: number, message: string, fix: string): void =>
    void problems.push({ file, line, column: 1, message, fix });
  const lineOf = (key: string): number => headLine + head.findIndex((line) => line.startsWith(`${key}:`));
  if (basename(path) !== "SKILL.md") report(1, `The file is named ${quote(basename(path))}`, "Name it SKILL.md.");
  if (problem === "missing") {
    report(1, "The skill has no frontmatter", "Start it with `name` and `description` between two lines of ---.");
    return problems;
  }
  if (problem === "unclosed") report(headLine - 1, "The frontmatter is never closed", "End it with a line of ---.");

  let keys = head.flatMap((line) => /^([\w-]+):/.exec(line)?.[1] ?? []);
  try {
    const data = head.length > 0 ? load(head.join("\n")) : {};
    if (isObject(data)) keys = Object.keys(data);
  } catch (error) {
    const [line, reason] = error instanceof YAMLException ? [error.mark?.line, error.reason] : [0, messageOf(error)];
    report(headLine + (line ?? 0), `The frontmatter is not valid YAML: ${reason}`, "Put the value in quotes.");
  }
  for (const key of keys.filter((each) => !KEYS.includes(each)).slice(0, MAX_PROBLEMS)) {
    report(lineOf(key), `${quote(key)} is not a key of the Agent Skills specification`, "Move it under `metadata`.");
  }

  const fields = readFields(head, KEYS);
  const name = fields.get("name")?.replace(/ #.*/, "");
  const description = fields.get("description") ?? "";
  const folder = basename(dirname(path));
  if (name === undefined) report(headLine - 1, "name is missing", `Write name: ${folder}.`);
  else if (!NAME.test(name)) {
    report(
      lineOf("name"),
      `name ${quote(name)} is malformed`,
      "Use 1 to 64 lower-case letters, digits and single hyphens.",
    );
  }
  if (name !== undefined && name !== folder) {
    report(lineOf("name"), `name ${quote(name)} differs from the folder ${quote(folder)}`, "Make the two the same.");
  }
  const { length } = [...description];
  if (length === 0) report(headLine - 1, "description is missing", "Say what the skill does and when to use it.");
  if (length > MAX_DESCRIPTION_LENGTH) {
    const message = `description has ${count(length)} characters; the limit is ${count(MAX_DESCRIPTION_LENGTH)}`;
    report(lineOf("description"), message, "Move the detail into the body.");
  }
  return problems.sort((a, b) => a.line - b.line);
}

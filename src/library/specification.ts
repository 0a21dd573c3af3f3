// The Agent Skills specification. Pawl loads a skill that departs from it, but a stricter agent may not.
import { basename, dirname } from "node:path";
import { load, YAMLException } from "js-yaml";
import { messageOf, type Problem } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { MOST_PROBLEMS } from "../plan/report.ts";
import { count, quote } from "../plan/words.ts";
import { LONGEST_DESCRIPTION } from "./content.ts";
import { readFields, splitParts } from "./frontmatter.ts";

const KEYS = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const NAME = /^(?=.{1,64}$)[a-z\d]+(-[a-z\d]+)*$/;

export function departuresOf(text: string, path: string, file: string): Problem[] {
  const problems: Problem[] = [];
  const { head, headLine, flaw } = splitParts(text);
  const say = (line: number, message: string, fix: string): void =>
    void problems.push({ file, line, column: 1, message, fix });
  const lineOf = (key: string): number => headLine + head.findIndex((line) => line.startsWith(`${key}:`));
  if (basename(path) !== "SKILL.md") say(1, `The file is named ${quote(basename(path))}`, "Name it SKILL.md.");
  if (flaw === "missing") {
    say(1, "The skill has no frontmatter", "Start it with `name` and `description` between two lines of ---.");
    return problems;
  }
  if (flaw === "unclosed") say(headLine - 1, "The frontmatter is never closed", "End it with a line of ---.");

  let keys = head.flatMap((line) => /^([\w-]+):/.exec(line)?.[1] ?? []);
  try {
    const data = head.length > 0 ? load(head.join("\n")) : {};
    if (isObject(data)) keys = Object.keys(data);
  } catch (error) {
    const [line, reason] = error instanceof YAMLException ? [error.mark?.line, error.reason] : [0, messageOf(error)];
    say(headLine + (line ?? 0), `The frontmatter is not valid YAML: ${reason}`, "Put the value in quotes.");
  }
  for (const key of keys.filter((each) => !KEYS.includes(each)).slice(0, MOST_PROBLEMS)) {
    say(lineOf(key), `${quote(key)} is not a key of the Agent Skills specification`, "Move it under `metadata`.");
  }

  const fields = readFields(head, KEYS);
  const name = fields.get("name")?.replace(/ #.*/, "");
  const description = fields.get("description") ?? "";
  const folder = basename(dirname(path));
  if (name === undefined) say(headLine - 1, "name is missing", `Write name: ${folder}.`);
  else if (!NAME.test(name)) {
    say(
      lineOf("name"),
      `name ${quote(name)} is malformed`,
      "Use 1 to 64 lower-case letters, digits and single hyphens.",
    );
  }
  if (name !== undefined && name !== folder) {
    say(lineOf("name"), `name ${quote(name)} differs from the folder ${quote(folder)}`, "Make the two the same.");
  }
  const { length } = [...description];
  if (length === 0) say(headLine - 1, "description is missing", "Say what the skill does and when to use it.");
  if (length > LONGEST_DESCRIPTION) {
    const message = `description has ${count(length)} characters; the limit is ${count(LONGEST_DESCRIPTION)}`;
    say(lineOf("description"), message, "Move the detail into the body.");
  }
  return problems.sort((a, b) => a.line - b.line);
}

import { fields, string } from "../lenient-json.ts";

const SUBJECTS = "command file_path filePath notebook_path pattern dir_path path url query description".split(" ");

/** A tool's name, and what it is used on. */
export function describeTool(name: unknown, input: unknown): string {
  const subject = SUBJECTS.map((key) => string(fields(input)[key])).find(Boolean) ?? "";
  return `${string(name)} ${subject}`.trim();
}

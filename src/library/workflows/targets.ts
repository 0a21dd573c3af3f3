// Decides which files `pawl check` checks for a given path.
import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { splitMarkdown } from "../../plan/syntax/sections.ts";
import { quote } from "../../plan/words.ts";
import { isFile, readText } from "../../project/files.ts";
import { orUndefined } from "../disk.ts";
import { isGitHubWorkflow } from "../github-workflows.ts";

/**
 * Returns whether a file that was met in a folder is meant as a workflow or a task, as most Markdown and YAML is not.
 */
function isMeantForPawl(path: string): boolean {
  const folder = basename(dirname(path));
  const textOf = (): string => orUndefined(() => readText({ path, label: path })) ?? "";
  if (/\.ya?ml$/.test(path)) {
    const text = textOf();
    const marks = [folder === "tasks", /^version:/m.test(text), /^(run|uses):/m.test(text)];
    return marks.filter(Boolean).length >= 2;
  }
  if (!path.endsWith(".md") || isGitHubWorkflow(path)) return false;
  if (folder === "workflows") return basename(path).toLowerCase() !== "readme.md";
  return /^steps:|"steps" *:|^type: *workflow/m.test(splitMarkdown(textOf()).frontmatter?.text ?? "");
}

function filesUnder(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return isFile(path) && isMeantForPawl(path) ? [path] : [];
    const isSkipped = entry.name === "node_modules" || (entry.name.startsWith(".") && entry.name !== ".pawl");
    return isSkipped ? [] : filesUnder(path);
  });
}

export function targetsIn(path: string, cwd: string, hasTexts: boolean): string[] {
  const whole = resolve(cwd, path);
  if (!statOf(whole)?.isDirectory()) return hasTexts ? [] : [isFile(whole) ? whole : path];
  const files = filesUnder(whole);
  if (files.length > 0 || hasTexts) return files;
  throw new PawlError("NOT_FOUND", `There is no workflow or task in ${quote(path)}`, {
    hint: "Start one with `pawl new <name>`.",
  });
}

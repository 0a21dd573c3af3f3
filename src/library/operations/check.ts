import { basename, resolve } from "node:path";
import type { Problem } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { Report } from "../../plan/report.ts";
import { SourceFile } from "../../plan/source.ts";
import { readReporting } from "../../project/config.ts";
import { type Caller, isFile, labelOf, readText } from "../../project/files.ts";
import { Catalog } from "../catalog.ts";
import { isGitHubWorkflow } from "../github-workflows.ts";
import { isSkillFile } from "../layouts.ts";
import { parseRef } from "../refs.ts";
import { specViolationsOf } from "../specification.ts";
import { rootsOf } from "./roots.ts";

export interface CheckedFile {
  file: string;
  errors: Problem[];
  warnings: Problem[];
}

/**
 * Returns the files that a file, a folder or a ref names, and that are checked as text: skills, and GitHub's workflows.
 */
export function textsIn(target: string, caller: Caller): string[] {
  const root = resolve(caller.cwd, target);
  if (isFile(root)) return isSkillFile(basename(root)) ? [root] : [];
  const catalog = new Catalog(rootsOf(caller));
  if (!statOf(root)) return parseRef(target).id.startsWith("skills/") ? [catalog.find(target).path] : [];
  const assets = catalog.assetsOf({ name: "project", root, origin: "project" });
  return assets.flatMap(({ id, type, path }) =>
    type === "skill" || (id.startsWith("knowledge/workflows/") && isGitHubWorkflow(path)) ? [path] : [],
  );
}

/** A violation of the specification is only a warning, since the skill still loads. */
export function checkText(path: string, cwd: string): CheckedFile {
  const file = labelOf(path, cwd);
  if (!isSkillFile(basename(path)) && isGitHubWorkflow(path)) {
    const message = "This is one of GitHub's agentic workflows, which Pawl finds as text and cannot run";
    return { file, errors: [], warnings: [{ file, line: 1, column: 1, message }] };
  }
  const report = new Report();
  const text = readReporting(() => readText({ path, label: file }), new SourceFile(file, report));
  const warnings = text === undefined ? [] : specViolationsOf(text.replace(/\r\n?/g, "\n"), path, file);
  return { file, errors: report.errors, warnings };
}

// GitHub's agentic workflows are also Markdown files with frontmatter in a `workflows/` folder. Pawl cannot run them.
import { PawlError } from "../base/errors.ts";
import { shellWord } from "../base/shell.ts";
import { quote } from "../plan/words.ts";
import { readStart } from "./content.ts";
import { orUndefined } from "./disk.ts";
import { keysOf, splitParts } from "./frontmatter.ts";

const MAX_READ_BYTES = 64 * 1024;
/** None of these is a key of Pawl's workflows. */
const GITHUB_KEYS = ["on", "permissions", "tools", "network", "imports", "mcp-servers", "safe-inputs", "runs-on"];
/** Matches the folder of the fragments that GitHub's workflows import, which need no frontmatter. */
const FRAGMENT = /[/\\]workflows[/\\](.*[/\\])?shared[/\\]/;

/**
 * A file with `steps` and one of GitHub's keys is more likely a Pawl workflow with a mistake, which `pawl check` should
 * report.
 */
export function isGitHubWorkflow(path: string): boolean {
  const text = orUndefined(() => readStart(path, MAX_READ_BYTES).text) ?? "";
  const keys = keysOf(splitParts(text).head);
  const marks = GITHUB_KEYS.filter((key) => keys.includes(key)).length;
  if (keys.includes("safe-outputs") || marks > 1) return true;
  return !keys.includes("steps") && (marks > 0 || FRAGMENT.test(path));
}

/** Returns the id under which such a file is found as text. */
export function asKnowledge(id: string): string {
  return `knowledge/${id}`;
}

export function refuseGitHubWorkflow(path: string, ref: string): void {
  if (!isGitHubWorkflow(path)) return;
  throw new PawlError("WORKFLOW_INVALID", `${quote(ref)} is one of GitHub's agentic workflows, which Pawl cannot run`, {
    hint: `Read it with: pawl show ${shellWord(ref.includes("/") ? ref : `workflows/${ref}`)}`,
  });
}

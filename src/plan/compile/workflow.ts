import { isObject } from "../../base/json.ts";
import { MAX_STEPS } from "../limits.ts";
import type { Plan } from "../plan.ts";
import { checkShape, FILE_START, Location, type SourceFile, type YamlDocument } from "../source.ts";
import { type WorkflowSource, workflowShape } from "../syntax/format.ts";
import { type Markdown, readSections, splitMarkdown } from "../syntax/sections.ts";
import { respellWorkflow } from "../syntax/spellings.ts";
import { parseYaml } from "../syntax/yaml.ts";
import { checkCostIsKnown } from "./budget.ts";
import { type Body, type CompileContext, openScope } from "./context.ts";
import { checkReference } from "./results.ts";
import { checkSchema } from "./schemas.ts";
import type { Scope } from "./scope.ts";
import { compileSteps, declareSteps } from "./steps.ts";
import { readParams } from "./values.ts";
import { compileWorkspace } from "./workspace.ts";

export const WORKFLOW_FORMAT_FIX =
  "A workflow is a .md file that starts with `---`, `steps: [{ id: review }]`, `---` on three lines, " +
  "and then has each step's instructions under `## review`.";

/** Returns undefined, after a single error, if the file is not a workflow in this format. */
function readFrontmatter({ lines, frontmatter }: Markdown, source: SourceFile): YamlDocument | undefined {
  const oldStep = lines.findIndex((line) => /^## +Step:/.test(line));
  if (oldStep >= 0 && !/^["']?steps\b/m.test(frontmatter?.text ?? "")) {
    const message = "This is akm 0.8's `## Step:` format, which Pawl does not read";
    return source.error({ line: oldStep + 1, column: 1 }, message, WORKFLOW_FORMAT_FIX);
  }
  if (frontmatter) return parseYaml(frontmatter.text, source, frontmatter.firstLine);
  if (lines.find(Boolean) !== "---")
    return source.error(FILE_START, "The file does not start with frontmatter", WORKFLOW_FORMAT_FIX);
  return source.error(FILE_START, "The frontmatter is never closed", "End it with `---` on a line of its own.");
}

function compileOutputs(outputs: WorkflowSource["outputs"], at: Location, scope: Scope): Plan["outputs"] {
  for (const [name, { from, schema }] of Object.entries(outputs ?? {})) {
    checkReference(from, at.in(name, "from"), scope);
    checkSchema(schema, at.in(name, "schema"));
  }
  return outputs;
}

export function compileWorkflow(text: string, context: CompileContext): Body | undefined {
  const markdown = splitMarkdown(text);
  const tree = readFrontmatter(markdown, context.source);
  if (!tree) return undefined;
  if (!isObject(tree.value))
    return context.source.error(FILE_START, "The frontmatter has no `steps`", WORKFLOW_FORMAT_FIX);
  respellWorkflow(tree.value, new Location(tree));
  const root = checkShape(tree, workflowShape);
  const whole = tree.value as WorkflowSource;
  if (!Array.isArray(whole.steps) || whole.steps.length > MAX_STEPS) return undefined;

  const ifValid = <K extends keyof WorkflowSource>(key: K): WorkflowSource[K] | undefined =>
    root.in(key).hasValidType ? whole[key] : undefined;
  const [defaults, budget] = [ifValid("defaults"), ifValid("budget")];
  const params = root.in("params").hasValidType ? readParams(whole.params, root.in("params")) : undefined;
  const scope = openScope(context, params, defaults ?? {}, root.in("defaults"));
  declareSteps(whole.steps, root, scope);
  scope.sections = context.sections ?? readSections(markdown, new Set(scope.steps.keys()), scope.source);
  const steps = compileSteps(whole.steps, root, scope);
  const engines = Object.fromEntries(scope.engines.used);
  if (budget?.max_cost_usd) checkCostIsKnown({ steps, engines }, root.in("budget", "max_cost_usd"), context);
  return {
    description: whole.description,
    workspace: compileWorkspace(ifValid("workspace"), root.in("workspace"), scope),
    params: params ?? {},
    budget: { maxUnits: budget?.max_units, maxTokens: budget?.max_tokens, maxCostUsd: budget?.max_cost_usd },
    outputs: compileOutputs(ifValid("outputs"), root.in("outputs"), scope),
    engines,
    steps,
  };
}

import { isObject } from "../../base/json.ts";
import { MAX_STEPS } from "../limits.ts";
import type { Plan } from "../plan.ts";
import { checkShape, Place, type Source, TOP, type Tree } from "../source.ts";
import { type WorkflowSource, workflowShape } from "../syntax/format.ts";
import { type Markdown, readSections, splitMarkdown } from "../syntax/sections.ts";
import { respellWorkflow } from "../syntax/spellings.ts";
import { parseYaml } from "../syntax/yaml.ts";
import { readParams } from "../values.ts";
import { checkCostIsKnown } from "./budget.ts";
import { checkReference } from "./results.ts";
import { checkSchema } from "./schemas.ts";
import type { Scope } from "./scope.ts";
import { type Body, openScope, type Setting } from "./setting.ts";
import { compileSteps, declareSteps } from "./steps.ts";
import { compileWorkspace } from "./workspace.ts";

export const THE_FORMAT =
  "A workflow is a .md file that starts with `---`, `steps: [{ id: review }]`, `---` on three lines, " +
  "and then has each step's instructions under `## review`.";

/** Undefined when the file is not a workflow in this format at all, which gets one message and no more. */
function readFrontmatter({ lines, frontmatter }: Markdown, source: Source): Tree | undefined {
  const oldStep = lines.findIndex((line) => /^## +Step:/.test(line));
  if (oldStep >= 0 && !/^["']?steps\b/m.test(frontmatter?.text ?? "")) {
    const message = "This is akm 0.8's `## Step:` format, which Pawl does not read";
    return source.error({ line: oldStep + 1, column: 1 }, message, THE_FORMAT);
  }
  if (frontmatter) return parseYaml(frontmatter.text, source, frontmatter.firstLine);
  if (lines.find(Boolean) !== "---") return source.error(TOP, "The file does not start with frontmatter", THE_FORMAT);
  return source.error(TOP, "The frontmatter is never closed", "End it with `---` on a line of its own.");
}

function compileOutputs(outputs: WorkflowSource["outputs"], at: Place, scope: Scope): Plan["outputs"] {
  for (const [name, { from, schema }] of Object.entries(outputs ?? {})) {
    checkReference(from, at.in(name, "from"), scope);
    checkSchema(schema, at.in(name, "schema"));
  }
  return outputs;
}

export function compileWorkflow(text: string, setting: Setting): Body | undefined {
  const markdown = splitMarkdown(text);
  const tree = readFrontmatter(markdown, setting.source);
  if (!tree) return undefined;
  if (!isObject(tree.value)) return setting.source.error(TOP, "The frontmatter has no `steps`", THE_FORMAT);
  respellWorkflow(tree.value, new Place(tree));
  const root = checkShape(tree, workflowShape);
  const whole = tree.value as WorkflowSource;
  if (!Array.isArray(whole.steps) || whole.steps.length > MAX_STEPS) return undefined;

  const sound = <K extends keyof WorkflowSource>(key: K): WorkflowSource[K] | undefined =>
    root.in(key).isSound ? whole[key] : undefined;
  const [defaults, budget] = [sound("defaults"), sound("budget")];
  const params = root.in("params").isSound ? readParams(whole.params, root.in("params")) : undefined;
  const scope = openScope(setting, params, defaults ?? {}, root.in("defaults"));
  declareSteps(whole.steps, root, scope);
  scope.sections = setting.sections ?? readSections(markdown, new Set(scope.steps.keys()), scope.source);
  const steps = compileSteps(whole.steps, root, scope);
  const engines = Object.fromEntries(scope.engines.used);
  if (budget?.max_cost_usd) checkCostIsKnown({ steps, engines }, root.in("budget", "max_cost_usd"), setting);
  return {
    description: whole.description,
    workspace: compileWorkspace(sound("workspace"), root.in("workspace"), scope),
    params: params ?? {},
    budget: { maxUnits: budget?.max_units, maxTokens: budget?.max_tokens, maxCostUsd: budget?.max_cost_usd },
    outputs: compileOutputs(sound("outputs"), root.in("outputs"), scope),
    engines,
    steps,
  };
}

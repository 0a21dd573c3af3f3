// A unit is run as a child whose plan has one step, so it gets every feature of a Markdown step from the same code.
import { resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import type { StepApi, Workflow } from "../../kernel/index.ts";
import { validate } from "../../kernel/state/standard-schema.ts";
import type { Written } from "../../library/workflows/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { FILE_START } from "../../plan/source.ts";
import { checkKeys } from "../options.ts";
import { preparePlan, runPlan } from "./plans.ts";
import { refuseSecrets, withhold } from "./secrets.ts";
import type { CommandUnit, OutputSchema, PromptUnit, ResultOf, UnitOptions } from "./units.ts";

type Unit = UnitOptions & { prompt?: string; output?: unknown };

const SHARED_KEYS =
  "name key params folder output gate retry timeout env budget isolation setup copy land permissions network read write".split(
    " ",
  );

function isStandard(output: unknown): output is OutputSchema {
  return "~standard" in Object(output);
}

/** Returns the JSON Schema that the result is checked against, and that a model is shown. */
function jsonSchemaOf({ name, output }: Unit): unknown {
  if (!isStandard(output)) return output;
  const { jsonSchema } = output["~standard"];
  if (jsonSchema) return jsonSchema.input({ target: "draft-2020-12" });
  throw new PawlError("OPTION_INVALID", `The output schema of ${name} cannot be converted to a JSON Schema`, {
    hint: "Wrap one of Valibot's in toStandardJsonSchema from @valibot/to-json-schema, or give a JSON Schema.",
  });
}

function asWorkflow(unit: Unit, env: unknown): Written {
  const { name, key: _key, params = {}, folder = ".", budget, prompt = "", gate, ...keys } = unit;
  const id = name.replace(/^(?=[\d-])|[^\w-]/g, "_").slice(0, 64);
  const { rubric, ...checks } = gate ?? {};
  const frontmatter = {
    params: Object.fromEntries(Object.keys(params).map((param) => [param, {}])),
    budget,
    steps: [{ ...keys, id, env, output: jsonSchemaOf(unit), gate: gate && checks }],
  };
  const section = {
    at: FILE_START,
    instructions: prompt,
    rubric: rubric === undefined ? undefined : { at: FILE_START, text: rubric },
  };
  const path = resolve(folder, `${id}.md`);
  return {
    asset: { kind: "workflow", path, label: name, sections: new Map([[id, section]]) },
    text: `---\n${JSON.stringify(frontmatter)}\n---\n`,
  };
}

async function runUnit<Result>(step: StepApi, unit: Unit): Promise<Result> {
  const { name, key, params, folder, output } = unit;
  const { env, withheld } = withhold(unit.env);
  const inspect = (plan: Plan): void => refuseSecrets(unit, plan, withheld);
  const child: Workflow = {
    name: FLOW,
    prepare: () => preparePlan(asWorkflow(unit, env), params, { folder, inspect }),
    body: (context) => runPlan(context, withheld),
  };
  const result = await step.runWorkflow(child, undefined, { name, key, labels: { name } });
  // The schema's own validator applies what JSON Schema cannot express, such as a transform, both live and on replay.
  return validate(isStandard(output) ? output : undefined, result, `The result of ${name}`) as Promise<Result>;
}

function checkUnit(what: string, unit: Unit, main: string, more: string[]): void {
  checkKeys(what, unit, [main, ...more, ...SHARED_KEYS]);
  for (const key of ["name", main]) {
    if (!Reflect.get(unit, key)) throw new PawlError("OPTION_INVALID", `${what} needs \`${key}\``);
  }
  for (const [key, text = ""] of Object.entries({ prompt: unit.prompt, rubric: unit.gate?.rubric })) {
    if (typeof text !== "string") throw new PawlError("OPTION_INVALID", `The ${key} of ${unit.name} must be text`);
  }
}

/**
 * Runs a command as a step, and returns what it printed. A command that is in flight outlives a crash of this process,
 * and is not run again.
 *
 * @example
 * const files = await command(step, { name: "files", run: "git diff --name-only", output: "lines" });
 */
export async function command<const Output extends OutputSchema | JsonObject | "lines" | undefined = undefined>(
  step: StepApi,
  unit: CommandUnit<Output>,
): Promise<ResultOf<Output>> {
  checkUnit("command", unit, "run", ["shell", "cwd"]);
  return runUnit(step, unit);
}

/**
 * Prompts an agent or a model as a step, and returns its answer. With `output`, the answer is checked and typed.
 *
 * @example
 * const { risky } = await prompt(step, {
 *   name: "assess",
 *   prompt: "Could a change to these files break the build?",
 *   params: { files },
 *   output: z.object({ risky: z.boolean() }),
 * });
 */
export async function prompt<Output extends OutputSchema | JsonObject | undefined = undefined>(
  step: StepApi,
  unit: PromptUnit<Output>,
): Promise<ResultOf<Output>> {
  checkUnit("prompt", unit, "prompt", [
    "engine",
    "model",
    "llm",
    "skills",
    "allow",
    "tools",
    "on_denied",
    "idle_timeout",
  ]);
  return runUnit(step, unit);
}

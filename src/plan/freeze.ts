import { parse } from "node:path";
import { canonicalJson, sha256 } from "../base/json.ts";
import { Composer } from "./compile/compose.ts";
import { type CompileContext, headOf } from "./compile/context.ts";
import type { Machine } from "./compile/engines.ts";
import { compileTask } from "./compile/task.ts";
import { compileWorkflow } from "./compile/workflow.ts";
import { MAX_PLAN_BYTES } from "./limits.ts";
import { jsonBytes } from "./measure.ts";
import type { Plan } from "./plan.ts";
import type { Report } from "./report.ts";
import type { Asset, Resolver } from "./resolver.ts";
import { keyVariablesOf } from "./secrets.ts";
import { FILE_START, SourceFile } from "./source.ts";
import { count } from "./words.ts";

export interface FrozenPlan {
  plan: Plan;
  /** The plan as canonical JSON, except that the schemas of prompts keep their key order. */
  text: string;
  hash: string;
}

/** A model writes the keys of its answer in the schema's order, and an author may want its reasoning to come first. */
function isPromptsSchema(holder: Record<string, unknown>, key: string): boolean {
  return key === "output" && holder.kind === "prompt" && "instructions" in holder;
}

async function compileTree(
  root: Asset,
  rootText: string,
  resolver: Resolver,
  machine: Machine,
  report: Report,
): Promise<Plan | undefined> {
  const checks: (() => Promise<void>)[] = [];
  const defer: CompileContext["defer"] = (check) => checks.push(check);
  const composer: Composer = new Composer(resolver, (asset, text) => {
    const errorsBefore = report.errorCount;
    const compile = asset.kind === "task" ? compileTask : compileWorkflow;
    const source = new SourceFile(asset.label, report);
    const body = compile(text, { source, machine, composer, defer, sections: asset.sections });
    if (!body || report.errorCount > errorsBefore) return undefined;
    return {
      ...headOf(parse(asset.path).name, machine.config),
      keyVariables: asset === root ? keyVariablesOf(machine.config) : undefined,
      ...body,
    };
  });
  const plan = composer.root(root, rootText);
  for (const check of checks) await check();
  return report.errorCount === 0 ? plan : undefined;
}

/** Turns a workflow or a task, with all that it uses, into a plan. Returns undefined if the report has errors. */
export async function freeze(
  root: Asset,
  text: string,
  resolver: Resolver,
  machine: Machine,
  report: Report,
): Promise<FrozenPlan | undefined> {
  const plan = await compileTree(root, text, resolver, machine, report);
  if (!plan) return undefined;
  if (jsonBytes(plan, MAX_PLAN_BYTES) > MAX_PLAN_BYTES) {
    const fix = "Keep long material in files that the steps read.";
    return new SourceFile(root.label, report).error(
      FILE_START,
      `The frozen plan is past the limit of ${count(MAX_PLAN_BYTES)} bytes`,
      fix,
    );
  }
  const canonical = canonicalJson(plan, isPromptsSchema);
  // Parse the text again, so that a new run sees exactly what a resumed one will: the same key order, and nothing
  // shared or undefined.
  return { plan: JSON.parse(canonical), text: canonical, hash: sha256(canonical) };
}

import type { Config } from "./config.ts";
import type { EnvSource, Plan, Step, Unit } from "./plan.ts";

/** Where the secrets of a tree of runs are. No unit's output may show them, whichever unit they are given to. */
export interface Secrets {
  sources: EnvSource[];
  /** Variables that are secret whatever they are called. */
  names: string[];
  /** Variables that hold the keys of engines. */
  keys: string[];
  /** The run at the top of the tree, in whose folder the fingerprints of all its secrets are kept. */
  root?: string;
}

export function keyVariablesOf({ engines }: Config): string[] | undefined {
  const names = Object.values(engines).flatMap((engine) => ("apiKey" in engine && engine.apiKey?.match(/\w+/)) || []);
  return names.length > 0 ? [...new Set(names)].sort() : undefined;
}

export function secretsIn(root: Plan): Secrets {
  const sources = new Map<string, EnvSource>();
  const names = new Set<string>();
  const visit = (plan: Plan): void => {
    for (const name of plan.redact ?? []) names.add(name);
    for (const step of plan.steps) {
      if (!("unit" in step)) continue;
      for (const source of step.unit.envSources ?? []) sources.set(JSON.stringify(source), source);
      if (step.unit.kind === "child") visit(step.unit.plan);
    }
  };
  visit(root);
  return { sources: [...sources.values()], names: [...names], keys: root.keyVariables ?? [] };
}

/** Returns the env sources of these steps and of all the steps in their children. */
export function envSourcesIn(steps: Step[]): EnvSource[] {
  return steps.flatMap((step) => {
    if (!("unit" in step)) return [];
    return [...(step.unit.envSources ?? []), ...(step.unit.kind === "child" ? envSourcesIn(step.unit.plan.steps) : [])];
  });
}

/**
 * Returns a unit's env sources, after those that its run inherited. The unit's own variables override the inherited
 * ones.
 */
export function envSourcesOf({ env, envSources }: Unit, inherited?: EnvSource[]): EnvSource[] | undefined {
  if (!inherited) return envSources;
  const under = inherited.map((source) => ({ ...source, except: [...source.except, ...Object.keys(env)] }));
  return [...under, ...(envSources ?? [])];
}

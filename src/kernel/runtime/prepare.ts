import type { NewRun } from "../state/commands.ts";
import { checkName } from "../state/names.ts";
import { validate } from "../state/standard-schema.ts";
import type { Values } from "../state/values.ts";
import type { WorkflowSpec } from "../workflow.ts";

export const DEFAULT_QUEUE = "default";

/** Validates a workflow's input, and returns the fields to store for a new run. */
export async function prepareRun(spec: WorkflowSpec, given: unknown, values: Values): Promise<Omit<NewRun, "id">> {
  const workflow = checkName("A workflow's name", spec?.name);
  const version = spec.version === undefined ? null : checkName("A workflow's version", spec.version);
  const what = `The input of ${workflow}`;
  const { input, ...rest } = (await spec.prepare?.(given)) ?? { input: await validate(spec.schema, given, what) };
  return { ...rest, workflow, version, input: values.encode(input, what) };
}

import { PawlError } from "../base/errors.ts";
import { checkName, type Workflow, type WorkflowContext, type WorkflowSpec } from "../kernel/index.ts";
import { guarded } from "./guard.ts";
import { checkKeys } from "./options.ts";

/** The part of a workflow that its author declares: the name, the version and the input schema. */
type Declaration<Input, Output, Given> = Pick<
  WorkflowSpec<Input, Output, Given>,
  "name" | "version" | "schema" | "types"
>;

/** A workflow as `defineWorkflow` returns it. */
export interface DefinedWorkflow<Input = unknown, Output = unknown, Given = Input>
  extends Workflow<Input, Output, Given> {
  /** This is the workflow itself, for code that starts a child by its `spec`. */
  readonly spec: Workflow<Input, Output, Given>;
}

/**
 * Declares a workflow whose code is in another process, so that this one can start it with the right types.
 *
 * @example
 * const welcome = defineWorkflowSpec<{ email: string }, void>({ name: "welcome" });
 * await pawl.start(welcome, { email: "ada@example.com" });
 */
export function defineWorkflowSpec<Input, Output = unknown, Given = Input>(
  spec: Declaration<Input, Output, Given>,
): WorkflowSpec<Input, Output, Given> {
  checkKeys("A workflow", spec, ["name", "version", "schema"]);
  checkName("A workflow's name", spec.name);
  if (spec.version !== undefined) checkName("A workflow's version", spec.version);
  if (spec.schema !== undefined && !("~standard" in Object(spec.schema)))
    throw new PawlError("OPTION_INVALID", `The schema of ${spec.name} is not a Standard Schema`);
  return { ...spec };
}

/**
 * Defines a durable workflow. After a crash or a long wait, `body` runs again from the top and each finished step
 * returns its stored result, so keep side effects inside steps.
 *
 * @example
 * const welcome = defineWorkflow(
 *   { name: "welcome", schema: z.object({ email: z.string() }) },
 *   async ({ input, step }) => {
 *     await step.run({ name: "greet" }, () => sendGreeting(input.email));
 *     await step.sleep("wait", "3d");
 *     await step.run({ name: "follow up" }, () => sendTips(input.email));
 *   },
 * );
 */
export function defineWorkflow<Input, Output, Given = Input>(
  spec: Declaration<Input, Output, Given> | Omit<Declaration<Input, Output, Given>, "types">,
  body: (context: WorkflowContext<Input>) => Output | Promise<Output>,
): DefinedWorkflow<Input, Output, Given> {
  if (typeof body !== "function") throw new PawlError("OPTION_INVALID", `The workflow ${spec.name} needs a function`);
  const workflow = {
    ...defineWorkflowSpec<Input, Output, Given>(spec),
    body: (context: WorkflowContext<Input>) => body({ ...context, step: guarded(context.step) }),
  };
  return Object.defineProperty(workflow, "spec", { value: workflow }) as DefinedWorkflow<Input, Output, Given>;
}

import { PawlError } from "../base/errors.ts";
import { checkName, type Workflow, type WorkflowContext, type WorkflowSpec } from "../kernel/index.ts";
import { guarded } from "./guard.ts";
import { checkKeys } from "./options.ts";

type Declaration<Input, Output, Given> = Pick<
  WorkflowSpec<Input, Output, Given>,
  "name" | "version" | "schema" | "types"
>;

export interface DefinedWorkflow<Input = unknown, Output = unknown, Given = Input>
  extends Workflow<Input, Output, Given> {
  /** The workflow itself, for code that starts a child by its `spec`. */
  readonly spec: Workflow<Input, Output, Given>;
}

/** Names a workflow whose code is elsewhere, so that it can be started with its types. */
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

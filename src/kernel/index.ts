export { Kernel } from "./kernel.ts";
export type { Wait } from "./runtime/waits.ts";
export { BlockedError, NonRetryableError, StepError, toFailure, WorkflowError } from "./state/errors.ts";
export { decode, type Failure, type RunEvent } from "./state/events.ts";
export type { RetryPolicy } from "./state/retry.ts";
export { addUsage, isStopped, type Run, type RunStatus, type Usage } from "./state/run.ts";
export type { Attempt, RunApi, StepApi, Workflow, WorkflowContext } from "./workflow.ts";

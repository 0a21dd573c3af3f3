export { Kernel, type KernelOptions, type StartOptions } from "./kernel.ts";
export type { CommitListener, Observer } from "./observer.ts";
export type { KernelReader } from "./reader.ts";
export type { LimitOptions } from "./runtime/limit-options.ts";
export { DEFAULT_QUEUE } from "./runtime/prepare.ts";
export type { Wait } from "./runtime/waits.ts";
export { supersededError } from "./state/commands.ts";
export {
  BlockedError,
  fromFailure,
  NonRetryableError,
  PauseError,
  StepError,
  toFailure,
  WorkflowError,
} from "./state/errors.ts";
export type { EventOf, Failure, RunEvent, StopBody } from "./state/events.ts";
export type { RunFilter } from "./state/listing.ts";
export type { MarkId } from "./state/marks.ts";
export { checkCount, checkName } from "./state/names.ts";
export type { RetryPolicy } from "./state/retry.ts";
export { damageOf } from "./state/rows.ts";
export { addUsage, isStopped, type Run, runIdFor, type Usage } from "./state/run.ts";
export type { Schedule, Tick } from "./state/schedules.ts";
export type { StandardSchema } from "./state/standard-schema.ts";
export type { Change } from "./state/transaction.ts";
export { MAX_VALUE_BYTES, type Serializer } from "./state/values.ts";
export { type Database, isPostgresUrl } from "./store/open.ts";
export { ON_DEMAND } from "./worker/scheduler.ts";
export type { WorkerOptions } from "./worker/worker.ts";
export type * from "./workflow.ts";
export { isWorkflow } from "./workflow.ts";

// This is the entry point of `pawl`.
export type { Duration } from "../base/duration.ts";
export { type ErrorDetails, PawlError } from "../base/errors.ts";
export type { Json, JsonObject } from "../base/json.ts";
export type {
  Attempt,
  Database,
  Failure,
  RetryPolicy,
  RunApi,
  Serializer,
  StandardSchema,
  StepApi,
  WorkerOptions,
  Workflow,
  WorkflowContext,
  WorkflowSpec,
} from "../kernel/index.ts";
export { BlockedError, NonRetryableError, PauseError, StepError, WorkflowError } from "../kernel/index.ts";
export { idGenerator } from "../telemetry/ids.ts";
export type { RunStatus } from "../views/types.ts";
export { type DefinedWorkflow, defineWorkflow, defineWorkflowSpec } from "./define.ts";
export { type Chunk, type Event, type Handle, RunError, type RunInfo } from "./handle.ts";
export type { Pawl } from "./pawl.ts";
export { open } from "./pawl.ts";
export type { Pruned, PruneOptions } from "./prune.ts";
export type { OpenOptions, QueueOptions, ScheduleInfo, ScheduleOptions, StartOptions, Worker } from "./types.ts";

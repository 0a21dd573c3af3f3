import { AsyncLocalStorage } from "node:async_hooks";
import { NonRetryableError, type StepApi } from "../kernel/index.ts";
import { checkKeys } from "./options.ts";

/** The steps of the run in whose step the present code is. */
const working = new AsyncLocalStorage<StepApi>();

const NAMING = ["name", "key", "label"];
const TRYING = [...NAMING, "retryPolicy", "timeout"];

/** The options of each kind of step, and which argument holds them. */
const OPTIONS: Record<string, [argument: number, keys: string[]] | undefined> = {
  run: [0, [...TRYING, "slot"]],
  map: [0, [...TRYING, "slot", "concurrency"]],
  transaction: [0, [...NAMING, "retryPolicy"]],
  waitForSignal: [0, ["name", "signal", "timeout", "schema"]],
  sendSignal: [0, ["name", "signal", "data"]],
  runWorkflow: [2, [...TRYING, "queue", "labels"]],
};

/**
 * Guards against slips in a workflow's body. A misspelt option must not pass in silence. A step inside a step is skipped
 * on replay, which would hand its result to a later step of the same name. And a step that fails before it is awaited
 * must not end the process.
 */
export function guarded(steps: StepApi): StepApi {
  const inside = (given: unknown): unknown =>
    typeof given === "function" ? (...values: unknown[]): unknown => working.run(steps, () => given(...values)) : given;
  const entries = Object.entries(steps).map(([name, start]) => [
    name,
    (...given: unknown[]): Promise<unknown> => {
      const step: Promise<unknown> = refusal(steps, name, given) ?? start(...given.map(inside));
      step.catch(() => {});
      return step;
    },
  ]);
  return Object.fromEntries(entries);
}

function refusal(steps: StepApi, method: string, given: unknown[]): Promise<never> | undefined {
  const [argument = -1, keys = []] = OPTIONS[method] ?? [];
  const options = given[argument];
  try {
    if (typeof options === "object" && options !== null) checkKeys(`step.${method}`, options, keys);
    if (working.getStore() !== steps) return undefined;
    throw new NonRetryableError(`step.${method} was called inside another step`, {
      code: "STEP_NESTED",
      hint: "Call it from the workflow's body, or from a plain function that the body calls.",
    });
  } catch (error) {
    return Promise.reject(error);
  }
}

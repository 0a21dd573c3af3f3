import { AsyncLocalStorage } from "node:async_hooks";
import { NonRetryableError, type StepApi } from "../kernel/index.ts";
import { checkKeys } from "./options.ts";

/** While a step's function is running, this holds the `step` object of its run. */
const enclosingSteps = new AsyncLocalStorage<StepApi>();

const NAME_KEYS = ["name", "key", "label"];
const ATTEMPT_KEYS = [...NAME_KEYS, "retryPolicy", "timeout"];

/** For each kind of step, this lists which argument holds the options, and which keys they may have. */
const OPTIONS: Record<string, [argument: number, keys: string[]] | undefined> = {
  run: [0, [...ATTEMPT_KEYS, "slot"]],
  map: [0, [...ATTEMPT_KEYS, "slot", "concurrency"]],
  transaction: [0, [...NAME_KEYS, "retryPolicy"]],
  waitForSignal: [0, ["name", "signal", "timeout", "schema"]],
  sendSignal: [0, ["name", "signal", "data"]],
  runWorkflow: [2, [...ATTEMPT_KEYS, "queue", "labels"]],
};

/**
 * Wraps `step` to catch three mistakes in a workflow's body. It refuses a misspelt option. It refuses a step inside a
 * step, which a replay would skip, handing its result to a later step of the same name. And it keeps a step that fails
 * before it is awaited from ending the process with an unhandled rejection.
 */
export function guarded(steps: StepApi): StepApi {
  const inside = (given: unknown): unknown =>
    typeof given === "function"
      ? (...values: unknown[]): unknown => enclosingSteps.run(steps, () => given(...values))
      : given;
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
    if (enclosingSteps.getStore() !== steps) return undefined;
    throw new NonRetryableError(`step.${method} was called inside another step`, {
      code: "STEP_NESTED",
      hint: "Call it from the workflow's body, or from a plain function that the body calls.",
    });
  } catch (error) {
    return Promise.reject(error);
  }
}

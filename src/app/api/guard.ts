import { AsyncLocalStorage } from "node:async_hooks";
import { NonRetryableError, type StepApi } from "../../kernel/index.ts";

/** The steps of the run in whose step the present code is. */
const working = new AsyncLocalStorage<StepApi>();

/**
 * Guards against two slips in a workflow's body. A step inside a step is skipped on replay, which would hand its result to
 * a later step of the same name. And a step that fails before it is awaited must not end the process.
 */
export function guarded(steps: StepApi): StepApi {
  const inside = (given: unknown): unknown =>
    typeof given === "function" ? (...values: unknown[]): unknown => working.run(steps, () => given(...values)) : given;
  const entries = Object.entries(steps).map(([name, start]) => [
    name,
    (...given: unknown[]): Promise<unknown> => {
      const step: Promise<unknown> = working.getStore() === steps ? refuse(name) : start(...given.map(inside));
      step.catch(() => {});
      return step;
    },
  ]);
  return Object.fromEntries(entries);
}

async function refuse(method: string): Promise<never> {
  throw new NonRetryableError(`step.${method} was called inside another step`, {
    code: "STEP_NESTED",
    hint: "Call it from the workflow's body, or from a plain function that the body calls.",
  });
}

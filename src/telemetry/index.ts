import type { Kernel, Observer } from "../kernel/index.ts";
import type { Environment } from "../project/home.ts";
import { sinkFor } from "./settings.ts";

/**
 * Returns the observer that traces a kernel, if tracing is on. The SDK loads when a run is first started, executed or
 * stopped.
 */
export function tracing(env: Environment, kernel: () => Kernel): Observer | undefined {
  const sink = sinkFor(env);
  if (!sink) return undefined;
  let loaded: Observer | undefined;
  let loading: Promise<Observer | undefined> | undefined;
  const load = (): Promise<Observer | undefined> =>
    (loading ??= import("./observer.ts").then(async ({ observe }) => (loaded = await observe(sink, env, kernel()))));
  return {
    labels: async (from) => (await load())?.labels(from) ?? {},
    claimed: async (run) => (await load())?.claimed(run) ?? (() => {}),
    around: (run, step, attempt, work) => (loaded ? loaded.around(run, step, attempt, work) : work()),
    committed(changes) {
      if (loaded) loaded.committed(changes);
      else if (changes.some(({ run }) => run.outcome !== null)) load().then((observer) => observer?.committed(changes));
    },
    close: async () => (await loading)?.close(),
  };
}

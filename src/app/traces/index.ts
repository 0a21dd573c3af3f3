// All that is loaded while nobody asks for traces.
import type { Kernel, Observer } from "../../kernel/index.ts";
import type { Environment } from "../home.ts";

/** Where every copy of OpenTelemetry's API keeps what the program has registered. */
const REGISTERED = Symbol.for("opentelemetry.js.api.1");

/** Whose SDK takes the spans. */
export type Sink = "host" | "own";

export function setting(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

/** The variable that gives an option of the OTLP exporter. The one for traces comes before the one for all signals. */
export function otlpVariable(env: Environment, option: string): string | undefined {
  return [`OTEL_EXPORTER_OTLP_TRACES_${option}`, `OTEL_EXPORTER_OTLP_${option}`].find((name) => setting(env, name));
}

function sinkFor(env: Environment): Sink | undefined {
  if (setting(env, "OTEL_SDK_DISABLED")?.toLowerCase() === "true") return undefined;
  if (Reflect.get(globalThis, REGISTERED)?.trace) return "host";
  const exporter = setting(env, "OTEL_TRACES_EXPORTER")?.toLowerCase();
  return exporter !== "none" && (exporter ?? otlpVariable(env, "ENDPOINT")) ? "own" : undefined;
}

/** What makes a kernel's traces, if they are wanted. The SDK is loaded once a run is started, executed or stopped. */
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

import type { Environment } from "../project/home.ts";

/** Where every copy of OpenTelemetry's API keeps what the program has registered. */
const REGISTERED = Symbol.for("opentelemetry.js.api.1");

/** Whose SDK receives the spans. */
export type Sink = "host" | "own";

export function setting(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

/** Returns the variable that sets an OTLP exporter option. The one for traces overrides the one for all signals. */
export function otlpVariable(env: Environment, option: string): string | undefined {
  return [`OTEL_EXPORTER_OTLP_TRACES_${option}`, `OTEL_EXPORTER_OTLP_${option}`].find((name) => setting(env, name));
}

/** Returns undefined if tracing is off. */
export function sinkFor(env: Environment): Sink | undefined {
  if (setting(env, "OTEL_SDK_DISABLED")?.toLowerCase() === "true") return undefined;
  if (Reflect.get(globalThis, REGISTERED)?.trace) return "host";
  const exporter = setting(env, "OTEL_TRACES_EXPORTER")?.toLowerCase();
  return exporter !== "none" && (exporter ?? otlpVariable(env, "ENDPOINT")) ? "own" : undefined;
}

// Pawl's own SDK, for a program that has registered none. The standard variables configure it, and it is never made
// global.
import { type ExportResult, ExportResultCode } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  type ReadableSpan,
  type SpanExporter,
} from "@opentelemetry/sdk-trace-base";
import { messageOf } from "../base/errors.ts";
import type { Environment } from "../project/home.ts";
import { idGenerator } from "./ids.ts";
import { otlpVariable, setting } from "./settings.ts";
import { Spans } from "./spans.ts";

const EXPORTERS = new Map([
  ["http/protobuf", ProtobufExporter],
  ["http/json", JsonExporter],
]);

/** This is less than the exporter's first backoff, so a refused connection is not retried. */
const FAIL_FAST_MS = 750;
/**
 * The delay is short because a crash loses unsent spans. The queue is long because a wide map ends thousands at once.
 */
const BATCHING = [
  ["scheduledDelayMillis", "OTEL_BSP_SCHEDULE_DELAY", 200],
  ["maxQueueSize", "OTEL_BSP_MAX_QUEUE_SIZE", 12_000],
] as const;

function warn(text: string): void {
  console.error(`pawl: ${text}`);
}

/**
 * Retries keep a process alive, so they are used only if the collector accepted the previous batch, and never for the
 * final batch.
 */
class Exporter implements SpanExporter {
  readonly #retrying: SpanExporter;
  readonly #failFast: SpanExporter;
  #mayRetry = false;
  #hasWarned = false;

  constructor(retrying: SpanExporter, failFast: SpanExporter) {
    this.#retrying = retrying;
    this.#failFast = failFast;
  }

  export(spans: ReadableSpan[], done: (result: ExportResult) => void): void {
    (this.#mayRetry ? this.#retrying : this.#failFast).export(spans, (result) => {
      this.#mayRetry = result.code === ExportResultCode.SUCCESS;
      // When every address of a host fails, the error has no message of its own.
      const error = result.error instanceof AggregateError ? result.error.errors[0] : result.error;
      if (!this.#mayRetry) this.warnOfLoss(messageOf(error));
      done(result);
    });
  }

  stopRetrying(): void {
    this.#mayRetry = false;
  }

  warnOfLoss(why: string): void {
    if (!this.#hasWarned) warn(`Spans did not reach the collector (${why}). Runs go on regardless.`);
    this.#hasWarned = true;
  }

  async shutdown(): Promise<void> {
    await Promise.allSettled([this.#retrying.forceFlush?.(), this.#failFast.forceFlush?.()]);
  }
}

function protocolOf(env: Environment): string {
  return setting(env, otlpVariable(env, "PROTOCOL") ?? "")?.toLowerCase() ?? "http/protobuf";
}

function settingsError(env: Environment): string | undefined {
  const exporters = setting(env, "OTEL_TRACES_EXPORTER") ?? "otlp";
  if (!/(^|,)\s*otlp\s*(,|$)/i.test(exporters)) return `OTEL_TRACES_EXPORTER is "${exporters}", and Pawl has only otlp`;
  if (!EXPORTERS.has(protocolOf(env))) {
    const known = [...EXPORTERS.keys()].join(" or ");
    return `${otlpVariable(env, "PROTOCOL")} is "${protocolOf(env)}". Use ${known}, and the collector's HTTP port`;
  }
  // The exporter would ignore a bad endpoint and use its default. The message omits the URL, which may hold a password.
  const variable = otlpVariable(env, "ENDPOINT");
  const endpoint = variable && (setting(env, variable) as string);
  const isUrl = !endpoint || (/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint));
  return isUrl ? undefined : `${variable} is not a URL that starts with http:// or https://`;
}

function create(env: Environment): Spans | undefined {
  const problem = settingsError(env);
  if (problem) return void warn(`No traces are sent: ${problem}.`);
  const Otlp = EXPORTERS.get(protocolOf(env)) as typeof JsonExporter;
  const stated = Number(setting(env, otlpVariable(env, "TIMEOUT") ?? ""));
  const timeoutMillis = stated > 0 && Number.isFinite(stated) ? stated : FAIL_FAST_MS;
  const exporter = new Exporter(new Otlp(), new Otlp({ timeoutMillis }));
  const batching = BATCHING.filter(([, name]) => !setting(env, name)).map(([option, , value]) => [option, value]);
  const processor = new BatchSpanProcessor(exporter, Object.fromEntries(batching));
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": "pawl" }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [processor],
    idGenerator,
  });

  function flush(): Promise<void> {
    exporter.stopRetrying();
    return new Promise((resolve) => {
      const late = setTimeout(() => resolve(exporter.warnOfLoss("it did not answer in time")), timeoutMillis).unref();
      Promise.allSettled([processor.forceFlush()])
        .then(() => exporter.shutdown())
        .then(() => resolve(clearTimeout(late)));
    });
  }
  // Flush at exit, since a script need not close Pawl.
  process.on("beforeExit", flush);
  return new Spans(provider.getTracer("pawl"), flush);
}

let made: { spans: Spans | undefined } | undefined;

/** Returns the one instance for this process. If the variables are invalid, it warns and returns undefined. */
export function ownSpans(env: Environment): Spans | undefined {
  made ??= { spans: create(env) };
  return made.spans;
}

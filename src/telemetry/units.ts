// Adds a unit's details to the span of its attempt. This module does not load OpenTelemetry.
import type { Span } from "@opentelemetry/api";
import { tokensOf, type Usage } from "../engines/usage.ts";
import { TRAITS } from "../plan/platforms.ts";
import type { EngineRequest, Outcome, UnitControl, UnitRequest, Units, Verdict } from "../process/unit.ts";

export type Perform<Request, Value> = (request: Request, control: UnitControl) => Promise<Outcome<Value>>;

const SPANS = Symbol.for("pawl.attemptSpans");

/**
 * Returns the spans of running attempts. They are global because a module that `pawl worker` loads has its own copy of
 * Pawl.
 */
export function attemptSpans(): Map<string, Span> {
  const shared = globalThis as { [SPANS]?: Map<string, Span> };
  shared[SPANS] ??= new Map();
  return shared[SPANS];
}

export function attemptKey(runId: string, name: string): string {
  return `${runId}/${name}`;
}

function describeEngine(span: Span, { engine, choice }: EngineRequest): void {
  const isModel = engine.kind === "llm";
  const operation = isModel ? "chat" : "invoke_agent";
  span.updateName([operation, isModel ? choice.model : choice.name].join(" ").trim()).setAttributes({
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": isModel ? engine.provider : (TRAITS[engine.platform].provider ?? engine.platform),
    "gen_ai.agent.name": isModel ? undefined : choice.name,
    "gen_ai.request.model": choice.model,
  });
}

function describeUsage(span: Span, usage: Usage): void {
  // A total of 0 means that the engine reported no usage, so the attributes are left unset.
  if (tokensOf(usage) === 0) return;
  span.setAttributes({
    "gen_ai.usage.input_tokens": usage.input + usage.cacheRead + usage.cacheWrite,
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheRead,
    "gen_ai.usage.cache_write.input_tokens": usage.cacheWrite,
  });
}

function describeVerdict(span: Span, { passed }: Verdict): void {
  span.setAttribute("pawl.gate.passed", passed);
}

function traced<Request extends UnitRequest, Value>(
  perform: Perform<Request, Value>,
  { before, after }: { before?(span: Span, request: Request): void; after?(span: Span, value: Value): void } = {},
): Perform<Request, Value> {
  return (request, control) => {
    const span = attemptSpans().get(attemptKey(request.runId, request.name));
    if (!span) return perform(request, control);
    before?.(span, request);
    const { traceId, spanId, traceFlags } = span.spanContext();
    const env = { TRACEPARENT: `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, "0")}`, ...request.env };
    const counted = (usage: Usage): void => describeUsage(span, usage);
    return perform({ ...request, env }, { ...control, counted }).then((outcome) => {
      if (outcome.ok) after?.(span, outcome.value);
      return outcome;
    });
  };
}

export function tracedUnits(units: Units): Units {
  return {
    ...units,
    command: traced(units.command),
    check: traced(units.check, { after: describeVerdict }),
    prompt: traced(units.prompt, { before: describeEngine }),
    judge: traced(units.judge, { before: describeEngine, after: describeVerdict }),
  };
}

// Builds the names and attributes of spans. They hold only names and numbers, since items, labels and values may be
// sensitive.
import type { Attributes } from "@opentelemetry/api";
import { parseName } from "../flow/names.ts";
import { runsPlan } from "../flow/run-labels.ts";
import type { Run, Usage } from "../kernel/index.ts";
import type { Attempt } from "../views/model/state.ts";
import type { PendingSpan } from "./spans.ts";

export type SpanDescription = Pick<PendingSpan, "name" | "attributes">;

export function describeRun(run: Run, leg: number): SpanDescription {
  return {
    name: `run ${run.title}`,
    attributes: {
      "gen_ai.workflow.name": run.title,
      "pawl.run.version": run.version ?? undefined,
      "pawl.run.queue": run.queue ?? undefined,
      "pawl.run.stops": leg,
    },
  };
}

/** Backends group spans by name, so the numbers of items, tries and repeats are left to the attributes. */
function describe(run: Run, kind: string, name: string, attributes: Attributes): SpanDescription {
  const unit = runsPlan(run) ? parseName(name) : undefined;
  if (!unit) {
    const step = name.replace(/(:\d+|\[\d+\])+$/, "");
    return { name: `${kind} ${step}`, attributes: { ...attributes, "pawl.step.name": name } };
  }
  return {
    name: `${unit.driver?.part ?? unit.role ?? kind} ${unit.step}`,
    attributes: {
      ...attributes,
      "pawl.step.name": unit.step,
      "pawl.unit.name": name,
      "pawl.item.index": unit.index,
      "pawl.gate.try": unit.try,
    },
  };
}

export function describeAttempt(run: Run, name: string, attempt: number): SpanDescription {
  return describe(run, runsPlan(run) ? "unit" : "step", name, { "pawl.attempt": attempt });
}

export function describeWait(run: Run, { name, kind, child }: Attempt): SpanDescription {
  return describe(run, kind === "child" || kind === "sleep" ? kind : "wait", name, { "pawl.child.id": child });
}

export function usageAttributes({ tokens, costUsd }: Usage = {}): Attributes {
  return { "pawl.usage.tokens": tokens, "pawl.usage.cost_usd": costUsd };
}

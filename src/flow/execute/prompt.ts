// The parts of a prompt that are only known at run time: its arguments, its engine and its conversation.
import { asText, type Json } from "../../base/json.ts";
import { fillArguments } from "../../plan/compile/arguments.ts";
import { MAX_TEXT_BYTES } from "../../plan/limits.ts";
import type { EngineChoice, PromptUnit, Unit } from "../../plan/plan.ts";
import type { PromptRequest, UnitContext } from "../../process/unit.ts";
import { unitError } from "../errors.ts";
import { itemOf, type Job, type Lane } from "../job.ts";
import { formatName } from "../names.ts";
import { withOwnPaths } from "../record/artifacts.ts";
import { readOrNull } from "../references.ts";

export function argumentsOf({ scope }: Job, unit: Unit, { item }: Lane): Json | undefined {
  return unit.kind === "prompt" && unit.arguments ? readOrNull(unit.arguments.from, scope, item?.value) : undefined;
}

/** Fills in a prompt's arguments. A check of a whole map has no single item, so it sees the text as it was written. */
export function instructionsOf(job: Job, unit: PromptUnit, lane: Lane): string {
  const { instructions, arguments: slot } = unit;
  if (!slot || (job.step.kind === "map" && !lane.item && slot.from.startsWith("item"))) return instructions;
  const value = withOwnPaths(job.scope, argumentsOf(job, unit, lane)) ?? null;
  const given = value === null ? undefined : asText(value);
  const { text, missing } = fillArguments(instructions.slice(0, slot.length), given, slot.hint);
  if (missing.length > 0)
    job.notice(`${slot.from} gives nothing for the command's ${missing.join(", ")}.`, lane.item?.label);
  if (Buffer.byteLength(text) <= MAX_TEXT_BYTES) return text + instructions.slice(slot.length);
  const message = `With ${slot.from} as its arguments, the prompt is over ${MAX_TEXT_BYTES} bytes. List it under \`inputs\` instead.`;
  throw unitError({ reason: "input_too_large", message });
}

export function escalationOf({ step }: Job, { id }: Lane): EngineChoice | undefined {
  return (id.try ?? 1) > 1 && "gate" in step ? step.gate?.escalate : undefined;
}

export function engineOf(job: Job, { engine }: PromptUnit, lane: Lane): EngineChoice {
  return escalationOf(job, lane) ?? (Array.isArray(engine) ? (engine[lane.item?.index ?? 0] as EngineChoice) : engine);
}

/** Returns the earlier prompt that this one continues, and the name by which a person can reach its agent. */
export function conversationFor(
  { scope }: Job,
  { conversation }: PromptUnit,
  lane: Lane,
): Pick<PromptRequest, "earlier" | "address"> {
  const earlier = conversation === undefined ? undefined : withOwnPaths(scope, scope.exchanges.get(conversation));
  return { earlier, address: { name: scope.unitPath + formatName(lane.id), item: lane.item?.label } };
}

/** Saves a step's prompt and result for later steps to continue. The latest try or round replaces earlier ones. */
export function keepExchange(job: Job, unit: PromptUnit, lane: Lane, context: UnitContext, result: Json): void {
  const { scope, step } = job;
  const asked = { instructions: instructionsOf(job, unit, lane), context, item: itemOf(scope, lane) };
  const earlier = scope.exchanges.get(unit.conversation ?? "");
  scope.exchanges.set(step.id, { runId: scope.run.id, name: formatName(lane.id), ...asked, result, earlier });
}

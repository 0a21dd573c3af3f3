// No prompt is stored. All that went into one is, so it is made again by the code that made it.
import type { Json } from "../../base/json.ts";
import { shellWord } from "../../base/shell.ts";
import { bind, read } from "../../flow/references.ts";
import { modelContext } from "../../flow/unit.ts";
import type { Command, MapStep, PromptUnit, UnitStep } from "../../plan/plan.ts";
import { parseReference } from "../../plan/reference.ts";
import { unitMessage } from "../../units/engines/message.ts";
import { redact } from "../../units/secrets/redactor.ts";
import { secretsOf } from "../people/mailbox.ts";
import type { Session } from "../session.ts";
import type { Board } from "./board.ts";
import { excerpt } from "./excerpt.ts";
import type { Lane } from "./history.ts";
import type { UnitDetail } from "./views.ts";

/** A unit's command, or the prompt of its latest try. Before it has begun, only its instructions are known. */
export async function askedOf(
  session: Session,
  board: Board,
  step: UnitStep | MapStep,
  lane: Lane | undefined,
): Promise<UnitDetail["asked"]> {
  const { unit } = step;
  if (unit.kind === "child") return undefined;
  if (unit.kind === "command") return { kind: "command", ...excerpt(commandText(unit.command)) };
  const isUnit = lane !== undefined && (step.kind === "unit" || lane.at.index !== undefined);
  const text = isUnit ? await promptOf(session, board, step, unit, lane) : unit.instructions;
  return { kind: "prompt", ...excerpt(redact(text, await secretsOf(session, board.id))) };
}

function commandText({ argv, script }: Command): string {
  if (script) return `${[...argv, script.name].map(shellWord).join(" ")}\n\n${script.text}`;
  return argv.length === 3 && argv[1] === "-c" ? (argv[2] as string) : argv.map(shellWord).join(" ");
}

async function promptOf(
  session: Session,
  { id, watch, history }: Board,
  step: UnitStep | MapStep,
  { instructions, output }: PromptUnit,
  lane: Lane,
): Promise<string> {
  const input = await session.input(id);
  const { params, inherited } = input;
  const over = step.kind === "map" && "from" in step.over ? [step.over.from] : [];
  const outputs = new Map<string, Json>();
  for (const { root, name } of [...step.inputs, ...over].map(parseReference)) {
    const seq = root === "steps" ? watch.steps.get(name)?.outputSeq : undefined;
    if (seq !== undefined) outputs.set(name, (await session.kernel.value(id, seq)) as Json);
  }
  const scope = { input, outputs };
  const inputs = { ...inherited?.inputs, ...Object.fromEntries(step.inputs.map((each) => [each, read(each, scope)])) };
  const { index } = lane.at;
  const item =
    step.kind === "map" && index !== undefined
      ? { index, value: (bind(step.over, scope) as Json[])[index] as Json, label: "" }
      : undefined;
  const latest = lane.spans.findLast(({ at }) => at.part === undefined)?.at.try ?? 1;
  // A gate on a whole map gives its feedback to every item.
  const rejections = lane.rejections ?? history.lanes.get(step.id)?.rejections;
  const feedback = rejections?.findLast((each) => each.try === latest - 1)?.feedback ?? inherited?.feedback ?? null;
  const context = modelContext({ step }, { item }, { params, inputs, feedback, error: inherited?.error });
  const { shared, own } = unitMessage({ instructions, output, context, item });
  return shared + own;
}

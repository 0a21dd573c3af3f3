// No prompt is stored. All that went into one is, so it is made again by the code that made it.
import type { Json } from "../../base/json.ts";
import { shellWord } from "../../base/shell.ts";
import { unitMessage } from "../../engines/message.ts";
import { modelContext } from "../../flow/execute/unit.ts";
import { bind, read } from "../../flow/references.ts";
import type { Command, MapStep, PromptUnit, UnitStep } from "../../plan/plan.ts";
import { parseReference } from "../../plan/reference.ts";
import { secretsOf } from "../../runs/credentials.ts";
import type { Session } from "../../runs/session.ts";
import { redact } from "../../secrets/redactor.ts";
import type { Board } from "./board.ts";
import { excerpt } from "./excerpt.ts";
import { type Lane, latestWork } from "./history.ts";
import type { Excerpt, UnitDetail } from "./views.ts";

const SHELL = /^(ba|da|z)?sh$/;

/** What a unit was asked, and what its result is held to. */
export async function askedOf(
  session: Session,
  board: Board,
  step: UnitStep | MapStep,
  lane: Lane | undefined,
): Promise<Pick<UnitDetail, "asked" | "criteria">> {
  // A plan holds its source as it was written, and that may have a secret in it.
  const secrets = await secretsOf(session, board.id);
  const shown = (text: string): Excerpt => excerpt(redact(text, secrets));
  const { unit, gate } = step;
  const until = step.kind === "unit" ? step.repeat?.until : undefined;
  const checks = [
    ["until", until && ("output" in until ? `${until.output} is true` : commandText(until))],
    ["command", gate?.run && commandText(gate.run)],
    ["judge", gate?.judge?.rubric],
  ] as const;
  const criteria = checks.flatMap(([by, text]) => (text ? { by, ...shown(text) } : []));
  if (unit.kind === "child") return { criteria };
  if (unit.kind === "command") return { criteria, asked: { kind: "command", ...shown(commandText(unit.command)) } };
  // Before a unit has begun, only its instructions are known.
  const isUnit = lane !== undefined && (step.kind === "unit" || lane.at.index !== undefined);
  const text = isUnit ? await promptOf(session, board, step, unit, lane) : unit.instructions;
  return { criteria, asked: { kind: "prompt", ...shown(text) } };
}

function commandText({ argv, script }: Command): string {
  if (script) return `${[...argv, script.name].map(shellWord).join(" ")}\n\n${script.text}`;
  return argv.at(-2) === "-c" && SHELL.test(argv[0] ?? "") ? (argv.at(-1) as string) : argv.map(shellWord).join(" ");
}

/** Of its latest try. */
async function promptOf(
  session: Session,
  board: Board,
  step: UnitStep | MapStep,
  { instructions, output }: PromptUnit,
  lane: Lane,
): Promise<string> {
  const { id, watch, history } = board;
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
  const latest = latestWork(lane)?.at.try ?? 1;
  // A gate on a whole map gives its feedback to every item.
  const rejections = lane.rejections ?? history.lanes.get(step.id)?.rejections;
  const feedback = rejections?.findLast((each) => each.try === latest - 1)?.feedback ?? inherited?.feedback ?? null;
  const error = step.if ? handledBy(board, lane) : inherited?.error;
  const context = modelContext({ step }, { item }, { params, inputs, feedback, error });
  const { shared, own } = unitMessage({ instructions, output, context, item });
  return shared + own;
}

/** An `if` step is given the error that its run then stops on, unless another `if` step adds to that. */
function handledBy({ plan, cards, history }: Board, { spans }: Lane): Json {
  const failed = cards.filter(({ status }) => status === "failed" || status === "blocked");
  const stop = history.failures.find(({ at }) => at >= (spans.at(-1)?.start ?? 0));
  if (!stop && failed.length === 0) return null;
  const hasGrown = failed.some(({ id }) => plan?.steps.find((step) => step.id === id)?.if);
  if (!stop || hasGrown) return "(The error stood here. Its exact words are not on record.)";
  const { code = null, message, details } = stop.error;
  return { code, message, tail: details?.tail ?? null };
}

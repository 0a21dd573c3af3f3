// This module reads a unit's instructions, item and checks from its plan.
import type { Json } from "../../base/json.ts";
import { shellWord } from "../../base/shell.ts";
import { bind } from "../../flow/references.ts";
import type { Command, MapStep, UnitStep } from "../../plan/plan.ts";
import { parseReference } from "../../plan/reference.ts";
import { redact } from "../../secrets/redactor.ts";
import type { Excerpts } from "../../views/dashboard/excerpt.ts";
import type { LiveRun } from "../../views/dashboard/live-run.ts";
import type { Excerpt, UnitDetail } from "../../views/dashboard/views.ts";
import { secretsOf } from "../credentials.ts";
import type { Session } from "../session.ts";

const SHELL = /^(ba|da|z)?sh$/;

/** Returns a unit's command or prompt, its item, and the criteria that its result must meet. */
export async function instructionsOf(
  session: Session,
  excerpts: Excerpts,
  run: LiveRun,
  step: UnitStep | MapStep,
  index: number | undefined,
): Promise<Pick<UnitDetail, "asked" | "criteria" | "value">> {
  // A plan holds its source as it was written, and that may have a secret in it.
  const secrets = await secretsOf(session, run.id);
  const shown = (value: Json): Excerpt => excerpts.of(redact(value, secrets));
  const { unit, gate } = step;
  const until = step.kind === "unit" ? step.repeat?.until : undefined;
  const checks = [
    ["until", until && ("output" in until ? `${until.output} is true` : commandText(until))],
    ["command", gate?.run && commandText(gate.run)],
    ["judge", gate?.judge?.rubric],
  ] as const;
  const criteria = checks.flatMap(([by, text]) => (text ? { by, ...shown(text) } : []));
  const item = step.kind === "map" && index !== undefined ? await itemOf(session, run, step, index) : undefined;
  const value = item === undefined ? undefined : shown(item);
  if (unit.kind === "child") return { criteria, value };
  const text = unit.kind === "command" ? commandText(unit.command) : unit.instructions;
  return { criteria, value, asked: { kind: unit.kind, ...shown(text) } };
}

function commandText({ argv, script }: Command): string {
  if (script) return `${[...argv, script.name].map(shellWord).join(" ")}\n\n${script.text}`;
  return argv.at(-2) === "-c" && SHELL.test(argv[0] ?? "") ? (argv.at(-1) as string) : argv.map(shellWord).join(" ");
}

/** Events carry only an item's label, so the item is read from where the map took it. */
async function itemOf(
  session: Session,
  { id, state }: LiveRun,
  step: MapStep,
  index: number,
): Promise<Json | undefined> {
  if (!state.steps.get(step.id)?.items) return undefined;
  const outputs = new Map<string, Json>();
  const { root, name = "" } = "from" in step.over ? parseReference(step.over.from) : {};
  const seq = root === "steps" ? state.steps.get(name)?.outputSeq : undefined;
  if (seq !== undefined) outputs.set(name, (await session.kernel.value(id, seq)) as Json);
  return (bind(step.over, { input: await session.input(id), outputs }) as Json[] | null)?.[index];
}

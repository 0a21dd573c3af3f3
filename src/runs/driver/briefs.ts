import { dirname, sep } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { asText, fingerprint, type Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import { judgeMessage, unitMessage } from "../../engines/prompts/messages.ts";
import { readResult } from "../../engines/reply.ts";
import { readVerdict, VERDICT_SCHEMA } from "../../engines/verdict.ts";
import type { Brief as Task } from "../../flow/execute/driver.ts";
import { RunFolders } from "../../process/files.ts";
import type { Outcome, Verdict } from "../../process/unit.ts";
import { REDACTED } from "../../secrets/redactor.ts";
import { type Ask, briefsIn, isOpen } from "../../views/inspect/asks.ts";
import { view } from "../../views/inspect/runs.ts";
import type { RunView } from "../../views/types.ts";
import type { Comparison } from "../../workspace/types.ts";
import { asksOf, formatChoices, send } from "../asks/answers.ts";
import type { Brief, Receipt, Report } from "../asks/views.ts";
import { type Redact, redactorOf } from "../credentials.ts";
import { runFilesOf } from "../files/open.ts";
import { workspacesOf } from "../files/workspaces.ts";
import type { Session } from "../session.ts";
import { diffOf } from "../worktrees/diff.ts";

function taskOf({ kernel }: Session, { run, seq }: Ask): Promise<Task> {
  return kernel.value(run, seq) as Promise<Task>;
}

export async function promptOf(session: Session, run: string, task: Task): Promise<string> {
  const { rubric } = task;
  const compared = task.changes ?? (await legacyChanges(session, run, task));
  const changes = compared && (await diffOf(session, run, compared));
  const { shared, own } = rubric === undefined ? unitMessage(task) : judgeMessage({ ...task, rubric }, changes);
  return shared + own;
}

/** Pawl 0.1.0 stored only the starting snapshot in a judge's brief. */
async function legacyChanges(
  session: Session,
  run: string,
  { base, cwd }: Task & { base?: string | null },
): Promise<Comparison[] | null> {
  const now = base && (await (await workspacesOf(session)).snapshots(await runFilesOf(session, run)).take(cwd));
  return base && now ? [{ from: base, to: now }] : null;
}

/** The units that are ready in this view of a run, or the one that is named. */
export async function briefs(session: Session, run: RunView, unit: string | undefined): Promise<Brief[]> {
  const ready = briefsIn(run).filter((brief) => unit === undefined || brief.unit === unit);
  if (unit !== undefined && ready.length === 0)
    throw await briefError(session, run.id, "UNIT_NOT_FOUND", `No unit "${unit}" of run ${run.id} is ready`);
  if (ready.length === 0) return [];
  const asks = await asksOf(session.kernel, run.id, "brief");
  const runs = dirname(new RunFolders(session.runsFolder).of(run.id)) + sep;
  const found: Brief[] = [];
  for (const brief of ready) {
    const ask = asks.get(brief.unit) as Ask;
    const task = await taskOf(session, ask);
    const schema = task.rubric === undefined ? (task.output ?? null) : VERDICT_SCHEMA;
    const place = { folder: task.cwd, inWorktree: task.cwd.startsWith(runs) };
    found.push({ ...brief, ...place, schema, prompt: await promptOf(session, ask.run, task) });
  }
  return found;
}

function readAnswer({ rubric, output }: Task, text: string, isString: boolean): Outcome<Json | Verdict> {
  if (rubric !== undefined) return readVerdict(text);
  const fits = isString && output !== undefined && schemaErrors(output, text).length === 0;
  return fits ? readResult(JSON.stringify(text), true) : readResult(text, output);
}

function outcomeOf(unit: string, task: Task, report: Report, redact: Redact): Outcome<Json | Verdict> {
  const spend = { tokens: report.tokens, costUsd: report.costUsd };
  if ("failure" in report) {
    const message = redact(report.failure.trim()) || "The driver gave up";
    return { ok: false, reason: report.reason ?? "non_zero_exit", message, ...spend };
  }
  // The text is redacted before parsing so that no error quotes a secret, and again after, when no escape can hide one.
  const text = redact("value" in report ? asText(report.value) : report.result);
  const read = readAnswer(task, text, "value" in report && typeof report.value === "string");
  if (read.ok) return { ok: true, value: redact(read.value), ...spend };
  throw new PawlError("REPORT_INVALID", `The report for ${unit} is refused. ${redact(read.message)}`, {
    hint: "Nothing was stored and no attempt was used. Report again, or give the unit up with --fail <why>.",
  });
}

/** Hashes an outcome without its usage, so that two reports that differ only in usage count as the same. */
function outcomeHash(outcome: Outcome<unknown>): string {
  return fingerprint(outcome.ok ? [outcome.value] : [outcome.reason, outcome.message]);
}

async function briefError(session: Session, id: string, code: string, message: string): Promise<PawlError> {
  const ready = briefsIn(await view(session, id, false)).map(({ unit }) => unit);
  const hint =
    ready.length > 0
      ? `\`pawl brief ${id}\` shows the units that are ready:\n${formatChoices(ready)}`
      : `No unit is ready. See \`pawl status ${id}\`.`;
  return new PawlError(code, message, { hint });
}

/** Validates and stores a report. A run that has failed in the meantime keeps it for its resume. */
export async function report(session: Session, id: string, unit: string, given: Report): Promise<Receipt> {
  const { kernel } = session;
  const ask = (await asksOf(kernel, id, "brief")).get(unit);
  if (!ask) throw await briefError(session, id, "UNIT_NOT_FOUND", `Run ${id} has given no brief for "${unit}"`);
  const stale = (why: string): Promise<PawlError> =>
    briefError(session, id, "REPORT_STALE", `The report for ${unit} is stale: ${why}`);
  const late = "the run no longer waits for it, because it timed out or was canceled";
  if (!isOpen(ask) && ask.answerSeq === undefined) throw await stale(late);
  const outcome = outcomeOf(unit, await taskOf(session, ask), given, await redactorOf(session, id));
  const { winner, repeated } = await send(kernel, ask, outcome);
  if (!winner) throw await stale(late);
  if (outcomeHash(winner) !== outcomeHash(outcome)) throw await stale("another report came first, and that one stands");
  const redacted = JSON.stringify(outcome).includes(REDACTED) && !JSON.stringify(given).includes(REDACTED);
  return { root: (await kernel.root(id)).id, name: unit, repeated, redacted };
}

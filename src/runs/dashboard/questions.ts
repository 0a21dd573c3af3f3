import { PawlError } from "../../base/errors.ts";
import { parseName } from "../../flow/names.ts";
import type { Answer } from "../../flow/notes.ts";
import type { Excerpts } from "../../views/dashboard/excerpt.ts";
import type { LiveRuns } from "../../views/dashboard/live-run.ts";
import type { Evidence, QuestionFate } from "../../views/dashboard/views.ts";
import { type Ask, isOpen } from "../../views/inspect/asks.ts";
import { laneName, notesOf } from "../../views/model/history.ts";
import { questions } from "../approvals/questions.ts";
import { asksOf } from "../asks/answers.ts";
import type { Session } from "../session.ts";

/** Returns the waits of the same try whose approvals became void. */
function voidWaits(runs: LiveRuns, { run, note }: Ask): Promise<string[]> {
  return runs.look(run, async (live) => {
    const lane = (await live.history()).lanes.get(laneName(parseName(note.unit) ?? { step: note.step }));
    return notesOf(lane, "notice").flatMap(({ voids = "" }) => (voids.startsWith(`${note.unit}/`) ? voids : []));
  });
}

export async function evidenceOf(
  session: Session,
  runs: LiveRuns,
  excerpts: Excerpts,
  id: string,
  name: string,
): Promise<Evidence> {
  // The filter also matches an item with that label, so the name is compared again.
  const open = (await questions(session, id, { step: name })).find((each) => each.name === name);
  const ask = (await asksOf(session.kernel, id, "question")).get(name);
  if (!open || !ask) throw new PawlError("NO_QUESTION", `Run ${id} is not waiting for a person at "${name}"`);
  const { output, diff, diffError } = open;
  const followsVoidApproval = (await voidWaits(runs, ask)).length > 0;
  const result = open.answer && output === null ? null : excerpts.of(output);
  return { result, diff: diff ? excerpts.diff(diff) : null, diffError, followsVoidApproval };
}

export async function fateOf(session: Session, runs: LiveRuns, id: string, name: string): Promise<QuestionFate> {
  const ask = (await asksOf(session.kernel, id, "question")).get(name);
  if (ask?.answerSeq === undefined) {
    const isAsked = ask && isOpen(ask) && (await runs.look(id, ({ end }) => end === undefined));
    return { fate: isAsked ? "open" : "withdrawn" };
  }
  const { approved, reason } = (await session.kernel.value(ask.run, ask.answerSeq)) as Partial<Answer>;
  if (approved === undefined) return { fate: "answered" };
  if (!approved) return { fate: "rejected", reason };
  return { fate: (await voidWaits(runs, ask)).includes(ask.note.wait) ? "void" : "approved" };
}

import { messageOf, PawlError } from "../../base/errors.ts";
import { canonicalJson, type Json } from "../../base/json.ts";
import { shellWord } from "../../base/shell.ts";
import type { Answer, Reply } from "../../flow/notes.ts";
import { supersededError } from "../../kernel/index.ts";
import { waysToAnswer } from "../../views/inspect/answers.ts";
import { type Ask, questionsIn } from "../../views/inspect/asks.ts";
import { view } from "../../views/inspect/runs.ts";
import { asksOf, formatChoices, send } from "../asks/answers.ts";
import type { Question, QuestionView, Receipt } from "../asks/views.ts";
import { redactorOf } from "../credentials.ts";
import { workspaceOf } from "../files/open.ts";
import type { Session } from "../session.ts";
import { diffOf } from "../worktrees/diff.ts";
import { readReply } from "./replies.ts";

/** A query may omit trailing parts of a name, and the suffixes of each part: `deploy` matches `deploy[2]/upload@1`. */
export function matchesQuestion(query: string, { name, item }: Pick<QuestionView, "name" | "item">): boolean {
  const parts = name.split("/");
  const isStartOf = (given: string, part = ""): boolean =>
    part.startsWith(given) && /^([!#[@]|$)/.test(part.slice(given.length));
  return query === item || query.split("/").every((given, index) => given !== "" && isStartOf(given, parts[index]));
}

function matchesFilter(query: string | undefined, question: QuestionView): boolean {
  return query === undefined || matchesQuestion(query, question);
}

/** Returns the diff that a question shows. */
export async function changesOf(
  session: Session,
  { run, note }: Pick<Ask<"question">, "run" | "note">,
): Promise<Pick<Question, "diff" | "diffError">> {
  const { base, shown, items } = note;
  const compared = items ?? (base !== null && shown !== null && [{ from: base, to: shown }]);
  if (!compared) return { diff: null };
  try {
    return { diff: await diffOf(session, run, compared) };
  } catch (error) {
    // Checkpoints stay on the machine that took them, but a question can be answered from any machine.
    return { diff: null, diffError: messageOf(error) };
  }
}

export interface QuestionFilter {
  step?: string;
  limit?: number;
}

/** The open questions, each with its result and its diff. */
export async function questions(session: Session, id: string, { step, limit }: QuestionFilter): Promise<Question[]> {
  const open = questionsIn(await view(session, id, false));
  const asks = await asksOf(session.kernel, id, "question");
  const wanted = open.filter((each) => matchesFilter(step, each));
  if (wanted.length === 0 && open.length > 0) throw noQuestion(id, step, open);
  const found: Question[] = [];
  for (const question of wanted.slice(0, limit)) {
    const ask = asks.get(question.name) as Ask<"question">;
    const output = (await session.kernel.value(ask.run, ask.seq)) as Json;
    found.push({ ...question, output, ...(await changesOf(session, ask)) });
  }
  return found;
}

function listing(open: QuestionView[]): string {
  return formatChoices(open.map(({ name, item }) => (item === undefined ? name : `${name}  (${item})`)));
}

function openQuestionsHint(id: string, open: QuestionView[]): string {
  if (open.length === 0) return `It has no open question. See \`pawl status ${id}\`.`;
  return `\`pawl questions ${id}\` shows those that are open:\n${listing(open)}`;
}

function noQuestion(id: string, step: string | undefined, open: QuestionView[]): PawlError {
  const where = step === undefined ? "" : ` at "${step}"`;
  return new PawlError("NO_QUESTION", `Run ${id} is not waiting for a person${where}`, {
    hint: openQuestionsHint(id, open),
  });
}

function onlyQuestion(id: string, step: string | undefined, open: QuestionView[]): QuestionView {
  const matching = open.filter((each) => matchesFilter(step, each));
  if (matching.length === 1) return matching[0] as QuestionView;
  if (matching.length === 0) throw noQuestion(id, step, open);
  throw new PawlError("QUESTION_AMBIGUOUS", `${matching.length} questions of run ${id} are open`, {
    hint: `Give one of these names after the run's id:\n${listing(matching)}`,
  });
}

/** Refuses a run that can never continue, because a rerun has superseded it or its files have been rewound. */
async function refuseIfReplaced(session: Session, id: string): Promise<void> {
  const root = await session.kernel.root(id);
  const successor = await session.kernel.successor(root);
  if (successor !== undefined) throw supersededError(root.id, successor);
  const fault = (await workspaceOf(session, id))?.rewoundError;
  if (fault) throw fault;
}

/** `drive` is true if no process will pick up the stored answer, so the caller should drive the run. */
export type Answered = Receipt & { drive: boolean };

interface FoundQuestion {
  ask: Ask<"question">;
  open: QuestionView[];
}

/** Finds the question to answer. Without a name, it is the only open question of the kind that the command answers. */
async function findQuestion(
  session: Session,
  id: string,
  step: string | undefined,
  isReply: boolean,
): Promise<FoundQuestion> {
  await refuseIfReplaced(session, id);
  const open = questionsIn(await view(session, id, false));
  const asks = await asksOf(session.kernel, id, "question");
  const ofKind = open.filter((each) => (each.answer !== undefined) === isReply && matchesFilter(step, each));
  const ask = asks.get(step ?? "") ?? asks.get(onlyQuestion(id, step, ofKind.length > 0 ? ofKind : open).name);
  if (ask && (ask.note.reply !== undefined) === isReply) return { ask, open };
  const { name, note } = ask as Ask<"question">;
  const { answer, approve, reject } = waysToAnswer(note.reply, `${id} ${shellWord(name)}`);
  const wanted = isReply ? "an approval or a rejection" : "an answer in words";
  throw new PawlError("USAGE", `${name} of run ${id} waits for ${wanted}`, {
    hint: `Use: ${answer ?? `${approve}, or ${reject}`}`,
  });
}

/** Stores an answer. If a different answer came first, `describe` words that one for the error. */
async function store<Payload extends object>(
  { kernel }: Session,
  id: string,
  { ask, open }: FoundQuestion,
  payload: Payload,
  describe: (winner: Payload) => string,
): Promise<Answered> {
  const { winner, repeated } = await send(kernel, ask, payload);
  if (!winner || canonicalJson(winner) !== canonicalJson(payload)) {
    const state = winner ? `was already ${describe(winner)}` : "is no longer asked about";
    const others = open.filter(({ name }) => name !== ask.name);
    throw new PawlError("QUESTION_CLOSED", `${ask.name} of run ${id} ${state}`, {
      hint: openQuestionsHint(id, others),
    });
  }
  const root = await kernel.root(id);
  const isActive = root.status === "waiting" || root.status === "running";
  return { root: root.id, name: ask.name, repeated, drive: isActive && root.queue === null && !kernel.isHeld(root) };
}

/** Stores a person's verdict. */
export async function answer(session: Session, id: string, step: string | undefined, given: Answer): Promise<Answered> {
  const verdict = { approved: given.approved, reason: (await redactorOf(session, id))(given.reason?.trim()) };
  if (!verdict.approved && !verdict.reason) {
    throw new PawlError("USAGE", "A rejection needs a reason, which the next try is given", { hint: "Add -m <why>." });
  }
  const found = await findQuestion(session, id, step, false);
  return store(session, id, found, verdict, ({ approved }) => (approved ? "approved" : "rejected"));
}

/** Stores a person's reply, if it fits the question's schema. */
export async function reply(session: Session, id: string, step: string | undefined, text: string): Promise<Answered> {
  const found = await findQuestion(session, id, step, true);
  const redact = await redactorOf(session, id);
  const hidden = redact(text);
  const value = redact(readReply(hidden, found.ask.note.reply?.schema));
  return { ...(await store<Reply>(session, id, found, { value }, () => "answered")), redacted: hidden !== text };
}

import { messageOf, PawlError } from "../../base/errors.ts";
import { canonicalJson, type Json } from "../../base/json.ts";
import { shellWord } from "../../base/shell.ts";
import type { Answer, Reply } from "../../flow/notes.ts";
import { supersededError } from "../../kernel/index.ts";
import { waysToAnswer } from "../../views/inspect/answers.ts";
import { type Ask, questionsIn } from "../../views/inspect/asks.ts";
import { view } from "../../views/inspect/runs.ts";
import { asksOf, choices, send } from "../asks/answers.ts";
import type { Question, QuestionView, Receipt } from "../asks/views.ts";
import { redactorOf } from "../credentials.ts";
import { workspaceOf } from "../files/open.ts";
import type { Session } from "../session.ts";
import { diffOf } from "../worktrees/diff.ts";
import { readReply } from "./replies.ts";

/** A word may leave out the end of a name, and the end of each part: `deploy` fits `deploy[2]/upload@1`. */
export function fits(word: string, { name, item }: Pick<QuestionView, "name" | "item">): boolean {
  const parts = name.split("/");
  const isStartOf = (given: string, part = ""): boolean =>
    part.startsWith(given) && /^([!#[@]|$)/.test(part.slice(given.length));
  return word === item || word.split("/").every((given, index) => given !== "" && isStartOf(given, parts[index]));
}

function fitsAny(word: string | undefined, question: QuestionView): boolean {
  return word === undefined || fits(word, question);
}

/** What had changed when a question was asked. */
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
    // Snapshots are kept on the machine that took them, and an answer may be given from any.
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
  const wanted = open.filter((each) => fitsAny(step, each));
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
  return choices(open.map(({ name, item }) => (item === undefined ? name : `${name}  (${item})`)));
}

function openNow(id: string, open: QuestionView[]): string {
  if (open.length === 0) return `It has no open question. See \`pawl status ${id}\`.`;
  return `\`pawl questions ${id}\` shows those that are open:\n${listing(open)}`;
}

function noQuestion(id: string, step: string | undefined, open: QuestionView[]): PawlError {
  const where = step === undefined ? "" : ` at "${step}"`;
  return new PawlError("NO_QUESTION", `Run ${id} is not waiting for a person${where}`, { hint: openNow(id, open) });
}

function onlyQuestion(id: string, step: string | undefined, open: QuestionView[]): QuestionView {
  const fitting = open.filter((each) => fitsAny(step, each));
  if (fitting.length === 1) return fitting[0] as QuestionView;
  if (fitting.length === 0) throw noQuestion(id, step, open);
  throw new PawlError("QUESTION_AMBIGUOUS", `${fitting.length} questions of run ${id} are open`, {
    hint: `Name one after the run:\n${listing(fitting)}`,
  });
}

/** A run that a rerun has superseded, or whose files have been rewound, can never go on. */
async function refuseIfReplaced(session: Session, id: string): Promise<void> {
  const root = await session.kernel.root(id);
  const successor = await session.kernel.successor(root);
  if (successor !== undefined) throw supersededError(root.id, successor);
  const fault = (await workspaceOf(session, id))?.rewoundError;
  if (fault) throw fault;
}

/** `drive` says that no process will take what was stored, so the caller should drive the run. */
export type Answered = Receipt & { drive: boolean };

interface FoundQuestion {
  ask: Ask<"question">;
  open: QuestionView[];
}

/** Without a name, the only open question of the kind that the command answers is meant. */
async function findQuestion(
  session: Session,
  id: string,
  step: string | undefined,
  inWords: boolean,
): Promise<FoundQuestion> {
  await refuseIfReplaced(session, id);
  const open = questionsIn(await view(session, id, false));
  const asks = await asksOf(session.kernel, id, "question");
  const ofKind = open.filter((each) => (each.answer !== undefined) === inWords && fitsAny(step, each));
  const ask = asks.get(step ?? "") ?? asks.get(onlyQuestion(id, step, ofKind.length > 0 ? ofKind : open).name);
  if (ask && (ask.note.reply !== undefined) === inWords) return { ask, open };
  const { name, note } = ask as Ask<"question">;
  const { answer, approve, reject } = waysToAnswer(note.reply, `${id} ${shellWord(name)}`);
  const wanted = inWords ? "an approval or a rejection" : "an answer in words";
  throw new PawlError("USAGE", `${name} of run ${id} waits for ${wanted}`, {
    hint: `Use: ${answer ?? `${approve}, or ${reject}`}`,
  });
}

/** `describe` says what became of a question that was closed by this other payload. */
async function store<Payload extends object>(
  { kernel }: Session,
  id: string,
  { ask, open }: FoundQuestion,
  payload: Payload,
  describe: (standing: Payload) => string,
): Promise<Answered> {
  const { standing, repeated } = await send(kernel, ask, payload);
  if (!standing || canonicalJson(standing) !== canonicalJson(payload)) {
    const fate = standing ? `was already ${describe(standing)}` : "is no longer asked about";
    const others = open.filter(({ name }) => name !== ask.name);
    throw new PawlError("QUESTION_CLOSED", `${ask.name} of run ${id} ${fate}`, { hint: openNow(id, others) });
  }
  const root = await kernel.root(id);
  const isGoing = root.status === "waiting" || root.status === "running";
  return { root: root.id, name: ask.name, repeated, drive: isGoing && root.queue === null && !kernel.isHeld(root) };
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

/** Stores a person's answer in words, once it fits the question's schema. */
export async function reply(session: Session, id: string, step: string | undefined, text: string): Promise<Answered> {
  const found = await findQuestion(session, id, step, true);
  const redact = await redactorOf(session, id);
  const hidden = redact(text);
  const value = redact(readReply(hidden, found.ask.note.reply?.schema));
  return { ...(await store<Reply>(session, id, found, { value }, () => "answered")), redacted: hidden !== text };
}

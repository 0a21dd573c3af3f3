// A question that a person answers in words: that of an `ask` step, or one that an agent has asked.
import { fingerprint, type Json } from "../../base/json.ts";
import type { Schema } from "../../plan/plan.ts";
import { checkOutput } from "../errors.ts";
import { type Job, type Lane, waitForPerson } from "../job.ts";
import { formatName, type UnitId } from "../names.ts";
import type { Reply } from "../notes.ts";
import { record } from "../record/record.ts";
import { noteIfRedacted } from "../redacted.ts";

export interface OpenQuestion {
  question: string;
  /** The schema of the answer, which is otherwise text. */
  schema?: Schema;
  /** What the person is shown beside the question. */
  shown?: Json;
  /** Distinguishes this question from earlier ones of the same try. */
  pass?: number;
}

/** Waits for `pawl answer` without keeping a process. A rerun that reaches the same question reuses the answer. */
export async function askForReply(job: Job, lane: Lane, asked: OpenQuestion): Promise<Json> {
  const { question, schema, shown = null, pass } = asked;
  const { steps, tree, input } = job.scope;
  const id: UnitId = { ...lane.id, role: "reply", pass };
  const recording = { id, match: fingerprint([question, schema, shown]), isFileless: true };
  const { value } = await record<Reply>(job, lane, recording, async ({ name, meta }) => {
    const { dryRun } = tree.services;
    if (dryRun) return { value: dryRun.reply(input.path, lane.id, schema) };
    const signal = `answer ${name}`;
    const origin = { unit: formatName(lane.id), item: lane.item?.label, folder: lane.location.folder };
    const note = { wait: name, signal, ...origin, question, reply: { schema }, base: null, shown: null };
    job.emitOnce(signal, { type: "question", ...note }, shown);
    const answer = await waitForPerson(job, lane, steps.waitForSignal<Reply>({ name, meta, signal }));
    return { value: answer?.data?.value ?? null };
  });
  noteIfRedacted(job.scope, value);
  return checkOutput("The answer", schema, value);
}

import type { Json } from "../base/json.ts";
import type { Gate } from "../plan/plan.ts";
import { snapshot } from "./folder.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { folderOf } from "./scope.ts";
import { unlessStopping } from "./wait.ts";

/** The payload of the signal that a question names. */
export interface Answer {
  approved: boolean;
  reason?: string;
}

export interface Question {
  human: NonNullable<Gate["human"]>;
  output: Json;
  /** The folder before the first try. */
  base: string | null;
  /** Tells this asking from the others of the same try. */
  again: string;
}

/** Each asking has a signal of its own, so an answer to an older one is never taken. Void means that files have changed since. */
export async function askPerson(
  job: Job,
  lane: Lane,
  { human, output, base, again }: Question,
): Promise<Answer | "void"> {
  const { steps, tree, input } = job.scope;
  const name = formatName({ ...lane.name, part: `answer${again}` });
  if (tree.services.rehearsal) return tree.services.rehearsal.answer(input.path, name);
  const shown = await snapshot(job, lane, `shown${again}`);
  const signal = `answer ${name}`;
  const asked = {
    unit: formatName(lane.name),
    item: lane.item?.label,
    question: human.question,
    folder: folderOf(job.scope),
  };
  job.tellOnce(signal, { type: "question", wait: name, signal, ...asked, base, shown }, output);
  const waiting = unlessStopping(job, lane, steps.waitForSignal<Answer | null>({ name, signal }));
  // People take days, and other items can go on meanwhile.
  await lane.rest?.(waiting.catch(() => {}));
  const answer = (await waiting)?.data;
  if (answer?.approved !== true) return { approved: false, reason: answer?.reason };
  if (shown === (await snapshot(job, lane, `approved${again}`))) return answer;
  const text = "The files changed after the question was asked, so the approval is void";
  job.tellOnce(`void ${name}`, { type: "notice", text, item: lane.item?.label });
  return "void";
}

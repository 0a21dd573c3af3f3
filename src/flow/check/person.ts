import { except } from "../../base/errors.ts";
import { fingerprint, type Json } from "../../base/json.ts";
import { WorkflowError } from "../../kernel/index.ts";
import type { Gate } from "../../plan/plan.ts";
import type { Comparison } from "../../workspace/types.ts";
import { recordMock } from "../execute/mock.ts";
import { type Job, type Lane, waitForPerson } from "../job.ts";
import { formatName, type UnitId } from "../names.ts";
import type { Answer } from "../notes.ts";
import { snapshot } from "../record/internal-step.ts";
import { record, stepOptions } from "../record/record.ts";
import { withFiles } from "../record/turn.ts";

/** Confirmations number their passes from here, far above any pass that a gate's own questions reach. */
const FIRST_CONFIRMING_PASS = 1000;

export interface Question {
  human: NonNullable<Gate["human"]>;
  output: Json;
  /** The checkpoint before the first try. */
  base: string | null;
  /** For a gate over a map's worktrees, each item's diff, which is shown in place of the folder's changes. */
  items?: Comparison[];
  /** Distinguishes this question from earlier ones of the same try. */
  pass?: number;
}

/** Each question has its own signal, so an answer to an older question is never used. */
async function ask(
  job: Job,
  lane: Lane,
  id: UnitId,
  question: Question,
  shown: string | null,
): Promise<Answer | undefined> {
  const { human, output, base, items } = question;
  const { name, meta } = stepOptions(lane, id, { match: fingerprint(output), env: job.envDigest });
  const signal = `answer ${name}`;
  const asked = {
    unit: formatName(lane.id),
    item: lane.item?.label,
    question: human.question,
    folder: lane.location.folder,
  };
  job.emitOnce(signal, { type: "question", wait: name, signal, ...asked, base, shown, items }, output);
  const answer = await waitForPerson(job, lane, job.scope.steps.waitForSignal<Answer | null>({ name, meta, signal }));
  return answer?.data ?? undefined;
}

/** Asks for an approval. Returns "void" if the files have changed since the question was asked. */
export async function askPerson(job: Job, lane: Lane, question: Question): Promise<Answer | "void"> {
  const id: UnitId = { ...lane.id, role: "answer", pass: question.pass };
  const mock = job.scope.tree.mocking?.answer(job.scope.input.path, id);
  if (mock) return recordMock<Answer>(job, lane, id, { ok: true, value: mock });
  const recording = { id, match: fingerprint(question.output), isFileless: true, isInternal: true };
  const answer = await record(job, lane, recording, () => askForApproval(job, lane, id, question));
  if (answer !== "void" && answer.approved && answer.reason) job.remarks.add(answer.reason);
  return answer;
}

async function askForApproval(job: Job, lane: Lane, id: UnitId, question: Question): Promise<Answer | "void"> {
  const { tree, input } = job.scope;
  const { base, items, pass, human } = question;
  if (tree.services.dryRun) return tree.services.dryRun.answer(input.path, formatName(id));
  const shown = items ? null : await snapshot(job, lane, { role: "shown", pass });
  const answer = await ask(job, lane, id, question, shown);
  if (answer?.approved !== true) return { approved: false, reason: answer?.reason };
  if (items) return answer;
  // The shown checkpoint may be on another machine. The files then count as changed, since they cannot be compared.
  const orShown = async (now: string | null): Promise<string | null> =>
    now && shown && (await lane.location.workspace.isSame(shown, now).catch(except("CHECKPOINT_FAILED"))) ? shown : now;
  if (shown !== (await snapshot(job, lane, { role: "approved", pass }, orShown))) {
    const text = "The files changed after the question was asked, so the approval is void";
    job.emitOnce(`void ${formatName(id)}`, { type: "notice", text, item: lane.item?.label, voids: formatName(id) });
    return "void";
  }
  if (base && shown) await noteApproval(job, lane, human, { from: base, to: shown });
  return answer;
}

/** Records an approval, so that the question is asked again if one of these files is changed outside the run. */
export async function noteApproval(job: Job, lane: Lane, human: Question["human"], files: Comparison): Promise<void> {
  const { scope } = job;
  if (job.isHandler) return;
  const steps = [...scope.stepsAbove, scope.unitPath + job.step.id];
  const approval = { name: scope.unitPath + formatName(lane.id), steps, question: human.question, ...files };
  await withFiles(scope, async () => lane.location.workspace.approvals?.add(approval));
}

/** Asks again for each approval in this step whose files have since been changed outside the run. */
export async function confirmApprovals(job: Job, output: Json): Promise<void> {
  const { scope, lane } = job;
  const { approvals } = lane.location.workspace;
  const step = scope.unitPath + job.step.id;
  for (let stale = approvals?.stale(step); approvals && stale; stale = approvals.stale(step)) {
    const { pass, names } = stale;
    job.reopen();
    const shown = (await snapshot(job, lane, { role: "shown", pass: FIRST_CONFIRMING_PASS + pass })) as string;
    const human = {
      question: `These files have changed since they were approved: ${names}. ${stale.question ?? "Approve them as they are now?"}`,
    };
    const id: UnitId = { ...lane.id, role: "confirm", pass };
    const answer = await ask(job, lane, id, { human, output, base: stale.from }, shown);
    const isApproved = answer?.approved === true;
    await withFiles(scope, async () => approvals.answered(stale, isApproved ? shown : undefined));
    if (isApproved) continue;
    throw new WorkflowError(`A person rejected the files as they are now: ${answer?.reason ?? "no reason was given"}`, {
      code: "GATE_REJECTED",
      hint: "Fix the files and resume, and the question is asked again.",
    });
  }
}

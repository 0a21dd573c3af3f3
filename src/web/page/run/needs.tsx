import { Bot, Check, CirclePause, Hand, Radio, Server, X } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { QuestionView, RunHead } from "../../../app/index.ts";
import { call } from "../lib/api.ts";
import { count, facts } from "../lib/format.ts";
import { useAction, useQuery } from "../lib/hooks.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Loaded, Notice, Problem } from "../parts/states.tsx";
import { Command, Diff, Text } from "../parts/text.tsx";

/** Why a run is not going on, and what would make it. */
export function Needs({ head }: { head: RunHead }): JSX.Element {
  const { id, status, error, questions, briefs, signals, unserved, isCode, queue } = head;
  const [chosen, setChosen] = useState<string>();
  const question = questions.first.find(({ name }) => name === chosen) ?? questions.first[0];
  // A question that comes later must not take the place of the one being read.
  useEffect(() => setChosen(question?.name), [question?.name]);
  return (
    <>
      {status !== "canceled" && <Problem error={error} tone={status} />}
      {question && (
        <Notice icon={Hand} title={question.question} tone="waiting">
          {questions.count > 1 && (
            <label class="inline">
              {count(questions.count, "question")} are open
              <select value={question.name} onChange={({ currentTarget }) => setChosen(currentTarget.value)}>
                {questions.first.map(({ name, item }) => (
                  <option key={name} value={name}>
                    {facts(name, item)}
                  </option>
                ))}
              </select>
            </label>
          )}
          <Question key={question.name} run={id} question={question} />
        </Notice>
      )}
      {signals.length > 0 && (
        <Notice icon={Radio} title={`Waiting for the signal ${signals.join(", ")}`} tone="waiting" />
      )}
      {briefs.count > 0 && (
        <Notice
          icon={Bot}
          title={`${count(briefs.count, "unit")} ready for the agent that drives this run`}
          tone="waiting"
        >
          <Command text={`pawl brief ${id}`} />
        </Notice>
      )}
      {unserved !== undefined && (
        <Notice icon={Server} title={`No worker serves the queue ${unserved}`} tone="waiting">
          {isCode && (
            <p>
              Only a process that has this workflow's code can drive it. Start its program, or give its module to a
              worker.
            </p>
          )}
          <Command text={`pawl worker ${isCode ? "<module> " : ""}--queue ${unserved}`} />
        </Notice>
      )}
      {status === "interrupted" && queue === undefined && (
        <Notice icon={CirclePause} title="The process that drove this run is gone" tone="waiting">
          <p>Resume it to go on. What has finished is kept, and units that are still at work are adopted.</p>
        </Notice>
      )}
    </>
  );
}

function Question({ run, question: { name, item } }: { run: string; question: QuestionView }): JSX.Element {
  const evidence = useQuery("question", { run, name });
  const approval = useAction();
  const [isRejecting, setRejecting] = useState(false);
  const reject = ({ reason = "" }): Promise<void> => call("answer", { run, name, approved: false, reason });
  return (
    <>
      <Loaded query={evidence}>
        {({ result, diff, diffError }) => (
          <div class="evidence">
            <Text {...result} />
            {diff && <Diff {...diff} />}
            {diffError && <p>Its changes to files cannot be shown here: {diffError}</p>}
          </div>
        )}
      </Loaded>
      <Problem error={approval.error} />
      <div class="buttons">
        <button
          type="button"
          class="primary"
          disabled={!evidence.data}
          aria-busy={approval.isBusy}
          onClick={() => approval.run(() => call("answer", { run, name, approved: true }))}
        >
          <Check />
          Approve
        </button>
        <button type="button" onClick={() => setRejecting(true)}>
          <X />
          Reject
        </button>
        <span class="soft">{facts(name, item)}</span>
      </div>
      {isRejecting && (
        <Dialog
          title="Reject this result"
          onClose={() => setRejecting(false)}
          action={{ label: "Send it back", isDanger: true, run: reject }}
        >
          <label>
            What should the next try change?
            <textarea name="reason" required rows={4} />
          </label>
        </Dialog>
      )}
    </>
  );
}

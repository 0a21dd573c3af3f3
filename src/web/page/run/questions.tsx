import { Check, Hand, X } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { QuestionView, RunHead } from "../../../app/index.ts";
import { call } from "../lib/api.ts";
import { facts, number } from "../lib/format.ts";
import { useAction, useQuery } from "../lib/hooks.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Loaded, Notice, Problem } from "../parts/states.tsx";
import { Diff, plain, Text } from "../parts/text.tsx";

const titleOf = ({ name, item }: QuestionView): string => plain(facts(name, item));

/** A try that is asked about again has `~2` after its name. */
const tryOf = (name: string): string => name.replace(/~\d+$/, "");

/** For what takes the place of a button that was just used, so that the keyboard goes on from there. */
function takeLostFocus(element: HTMLElement | null): void {
  if (document.activeElement === document.body) element?.focus({ preventScroll: true });
}

/** No question takes the place of another unless the reader asks, so a late or second click approves nothing unread. */
export function Questions({ run, questions }: { run: string; questions: RunHead["questions"] }): JSX.Element | null {
  const [next] = questions.first;
  const [chosen, setChosen] = useState<string>();
  useEffect(() => setChosen((name) => name ?? next?.name), [next?.name]);
  if (!next) return null;
  const question = questions.first.find(({ name }) => name === (chosen ?? next.name));
  if (!question) {
    const isVoid = questions.first.some(({ name }) => tryOf(name) === tryOf(chosen ?? ""));
    const title = isVoid
      ? `Files had changed, so the approval of ${chosen} is void`
      : `The question about ${chosen} is closed`;
    return (
      <Notice key="closed" icon={Hand} title={title} tone="waiting">
        <div class="buttons">
          <button ref={takeLostFocus} type="button" onClick={() => setChosen(next.name)}>
            Read the next
          </button>
          <span class="soft">{facts(titleOf(next), questions.count > 1 && `${number(questions.count)} are open`)}</span>
        </div>
      </Notice>
    );
  }
  return (
    <Notice key="open" icon={Hand} title={question.question} tone="waiting">
      {questions.count > 1 && (
        <label class="inline">
          {number(questions.count)} questions are open
          <select value={question.name} onChange={({ currentTarget }) => setChosen(currentTarget.value)}>
            {questions.first.map((each) => (
              <option key={each.name} value={each.name}>
                {titleOf(each)}
              </option>
            ))}
          </select>
        </label>
      )}
      <Question key={question.name} run={run} question={question} />
    </Notice>
  );
}

function Question({ run, question }: { run: string; question: QuestionView }): JSX.Element {
  const { name } = question;
  const evidence = useQuery("question", { run, name });
  const approval = useAction();
  const [isRejecting, setRejecting] = useState(false);
  const reject = ({ reason = "" }): Promise<void> => call("answer", { run, name, approved: false, reason });
  return (
    <>
      <div ref={takeLostFocus} class="evidence" tabIndex={-1}>
        <Loaded query={evidence}>
          {({ result, diff, diffError }) => (
            <>
              <Text {...result} />
              {diff && <Diff {...diff} />}
              {diffError && <p>Its changes to files cannot be shown here: {diffError}</p>}
            </>
          )}
        </Loaded>
      </div>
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
        <span class="soft">{titleOf(question)}</span>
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

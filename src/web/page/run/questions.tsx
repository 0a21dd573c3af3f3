import { Check, Hand, X } from "lucide-preact";
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { QuestionFate, QuestionView, RunHead } from "../../../runs/index.ts";
import { call } from "../lib/api.ts";
import { facts, number } from "../lib/format.ts";
import { useAction, useQuery } from "../lib/hooks.ts";
import { drafts } from "../lib/session-state.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Diff } from "../parts/diff.tsx";
import { Loaded, Notice } from "../parts/states.tsx";
import { plain, Text } from "../parts/text.tsx";
import { Reply } from "./reply.tsx";

const FATES: Record<QuestionFate["fate"], (name: string) => string> = {
  open: (name) => `The question about ${name} is put off, because its run has stopped`,
  approved: (name) => `${name} has been approved`,
  rejected: (name) => `${name} has been rejected`,
  answered: (name) => `${name} has been answered`,
  void: (name) => `Files had changed, so the approval of ${name} is void`,
  withdrawn: (name) => `The question about ${name} is closed, with no answer`,
};

const titleOf = ({ name, item }: QuestionView): string => plain(facts(name, item));

/** Focuses an element that replaces a button that was just used, so that keyboard navigation continues from there. */
function takeLostFocus(element: HTMLElement | null): void {
  if (document.activeElement === document.body) element?.focus({ preventScroll: true });
}

/** A question stays in view until the reader asks for another, so a late or second click approves nothing unread. */
export function Questions({ head }: { head: RunHead }): JSX.Element | null {
  const { count, first } = head.questions;
  const version = JSON.stringify([count, first.map(({ name }) => name), head.status]);
  const listed = useQuery(
    "questions",
    { run: head.id },
    { version, everyMs: count > first.length ? 2000 : undefined },
  ).data;
  const open = count > first.length ? (listed ?? first) : first;
  const chosen = useRef<QuestionView>();
  const [, render] = useState(0);
  const choose = (question: QuestionView | undefined): void => {
    chosen.current = question;
    render((times) => times + 1);
  };
  chosen.current ??= open[0];
  const question = chosen.current;
  if (!question) return null;
  const isOpen = open.some(({ name }) => name === question.name);
  const [next] = open;
  return (
    <Notice icon={Hand} title={question.question} tone={isOpen ? "waiting" : "pending"}>
      {count > 1 && (
        <label class="inline">
          {number(count)} questions are open
          <select
            value={question.name}
            onChange={({ currentTarget }) => choose(open.find(({ name }) => name === currentTarget.value))}
          >
            {(isOpen ? open : [question, ...open]).map((each) => (
              <option key={each.name} value={each.name}>
                {titleOf(each)}
              </option>
            ))}
          </select>
        </label>
      )}
      <Question key={question.name} run={head.id} question={question} isOpen={isOpen} />
      {!isOpen && (
        <>
          <Fate
            key={`fate ${question.name}`}
            run={head.id}
            name={question.name}
            version={`${version} ${head.updatedAt}`}
          />
          <div class="buttons">
            <button ref={takeLostFocus} type="button" onClick={() => choose(next)}>
              {next ? "Read the next" : "Put it away"}
            </button>
            {next && <span class="soft">{titleOf(next)}</span>}
          </div>
        </>
      )}
    </Notice>
  );
}

function Fate({ run, name, version }: { run: string; name: string; version: string }): JSX.Element {
  const { fate, reason } = useQuery("questionFate", { run, name }, { version }).data ?? {};
  const draft = drafts.value[draftOf(run, name)];
  const unsent = draft?.reason ?? draft?.answer;
  return (
    <div role="status" class="stack">
      <strong>{fate ? plain(FATES[fate](name)) : "This question is closed"}</strong>
      {reason && <Text text={reason} />}
      {unsent && <p class="soft">You had typed this, and it was not sent:</p>}
      {unsent && <Text text={unsent} />}
    </div>
  );
}

function draftOf(run: string, name: string): string {
  return `reject ${run} ${name}`;
}

function Question({ run, question, isOpen }: { run: string; question: QuestionView; isOpen: boolean }): JSX.Element {
  const { name } = question;
  const evidence = useQuery("question", { run, name });
  const approval = useAction();
  const [isRejecting, setRejecting] = useState(false);
  const answer = async (approved: boolean, reason?: string): Promise<{ title: string }> => {
    await call("answer", { run, name, approved, reason });
    return { title: `You ${approved ? "approved" : "rejected"} ${titleOf(question)}` };
  };
  const approve = (): unknown =>
    approval.isBusy || approval.run({ failure: `${name} was not approved`, run: () => answer(true) });
  const reject = ({ reason = "" }): Promise<{ title: string }> =>
    reason.trim() === ""
      ? Promise.reject({ code: "USAGE", message: "Say what the next try should change" })
      : answer(false, reason);
  return (
    <>
      <div ref={takeLostFocus} class="evidence" tabIndex={-1}>
        <Loaded query={evidence}>
          {({ result, diff, diffError, followsVoidApproval }) => (
            <>
              {followsVoidApproval && (
                <p class="outdated">
                  An earlier approval of this is void, because files had changed. Here they are as they are now.
                </p>
              )}
              {result && <Text {...result} />}
              {diff && <Diff {...diff} />}
              {diffError && <p>Its changes to files cannot be shown here: {diffError}</p>}
            </>
          )}
        </Loaded>
      </div>
      {question.answer && <Reply run={run} question={question} isOpen={isOpen} draft={draftOf(run, name)} />}
      {isOpen && !question.answer && (
        <div class="buttons">
          <button type="button" class="primary" disabled={!evidence.data} aria-busy={approval.isBusy} onClick={approve}>
            <Check />
            Approve
          </button>
          <button type="button" onClick={() => setRejecting(true)}>
            <X />
            Reject
          </button>
          <span class="soft">{titleOf(question)}</span>
        </div>
      )}
      {isRejecting && (
        <Dialog
          title={`Reject ${titleOf(question)}`}
          onClose={() => setRejecting(false)}
          draft={draftOf(run, name)}
          action={{ label: "Send it back", failure: `${name} was not rejected`, isDanger: true, run: reject }}
        >
          <label>
            What should the next try change?
            <textarea name="reason" required rows={4} />
          </label>
          {!isOpen && (
            <p class="outdated">This question has just been closed elsewhere. Your text is kept on the page.</p>
          )}
        </Dialog>
      )}
    </>
  );
}

import { MessageSquare } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { QuestionView } from "../../../runs/index.ts";
import { call } from "../lib/api.ts";
import { useAction } from "../lib/hooks.ts";
import { Dialog } from "../parts/dialog.tsx";
import { plain, Text } from "../parts/text.tsx";

interface ReplyProps {
  run: string;
  question: QuestionView;
  isOpen: boolean;
  /** The name under which the typed answer is kept until it is sent. */
  draft: string;
}

/** Answers an `ask` step or an agent's question: with a button for each choice, or else with text. */
export function Reply({ run, question, isOpen, draft }: ReplyProps): JSX.Element {
  const { name, choices, schema } = question;
  const action = useAction();
  const [isTyping, setTyping] = useState(false);
  const failure = `${name} was not answered`;
  const send = async (text: string): Promise<{ title: string; lines: string[] }> => {
    const { redacted } = await call("reply", { run, name, text });
    return { title: `You answered ${name}`, lines: redacted ? ["A secret in the answer was redacted."] : [] };
  };
  const texts = choices?.map((choice) => (typeof choice === "string" ? choice : JSON.stringify(choice)));
  return (
    <>
      {isOpen && (
        <div class="buttons">
          {texts?.map((text) => (
            <button
              key={text}
              type="button"
              aria-busy={action.isBusy}
              onClick={() => action.isBusy || action.run({ failure, run: () => send(text) })}
            >
              {plain(text)}
            </button>
          )) ?? (
            <button type="button" class="primary" onClick={() => setTyping(true)}>
              <MessageSquare />
              Answer
            </button>
          )}
          <span class="soft">{plain(name)}</span>
        </div>
      )}
      {isTyping && (
        <Dialog
          title={`Answer ${plain(name)}`}
          onClose={() => setTyping(false)}
          draft={draft}
          action={{ label: "Send", failure, run: ({ answer = "" }) => send(answer) }}
        >
          <label>
            {plain(question.question)}
            <textarea name="answer" required rows={4} />
          </label>
          {schema !== undefined && <p class="soft">The answer must fit this schema:</p>}
          {schema !== undefined && <Text text={JSON.stringify(schema, null, 2)} />}
        </Dialog>
      )}
    </>
  );
}

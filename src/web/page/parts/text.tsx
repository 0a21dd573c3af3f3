// Whatever a workflow, an agent or a file wrote is untrusted, so these components show it only as text.
import { Check, Copy } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shellWord } from "../../../base/shell.ts";
import type { Excerpt } from "../../../runs/index.ts";
import { call, type SerializedError } from "../lib/api.ts";
import { forTerminal } from "../lib/commands.ts";
import { count } from "../lib/format.ts";

/** Spells out the characters that would reorder or hide what a person is reading. */
export function plain(text: string): string {
  return text.replace(
    /[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]|(?![\t\n\r])\p{Cc}/gu,
    (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`,
  );
}

/** Shows one of Pawl's own messages, in which commands are in backticks. */
export function Prose({ text }: { text: string }): JSX.Element {
  const parts = plain(text).split(/`([^`\n]+)`/);
  return <p class="prose">{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</p>;
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): JSX.Element {
  const [isCopied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1200);
  };
  return (
    <button type="button" class="icon" title={label} aria-label={label} onClick={copy}>
      {isCopied ? <Check /> : <Copy />}
    </button>
  );
}

/** `words` are quoted for a shell, so that a name in them cannot become a command of its own when it is pasted. */
export function Command({ text: start, words = [] }: { text: string; words?: string[] }): JSX.Element {
  const text = [forTerminal(start), ...words.map(shellWord)].join(" ");
  return (
    <span class="command">
      <code>{plain(text)}</code>
      <CopyButton text={text} label="Copy the command" />
    </span>
  );
}

/** Returns the pieces of a long text that have been loaded so far, and the line that offers the next piece. */
export function useExcerpt(first: Excerpt): { texts: string[]; more: JSX.Element | null; loadMore(): Promise<void> } {
  const [read, setRead] = useState<{ after?: string; pieces: Excerpt[]; error?: SerializedError }>({ pieces: [] });
  const key = JSON.stringify(first.rest);
  const pieces = read.after === key ? read.pieces : [];
  const { cut, rest } = pieces.at(-1) ?? first;
  const loadMore = async (): Promise<void> => {
    if (!rest) return;
    await call("more", rest).then(
      (piece) => setRead({ after: key, pieces: [...pieces, piece] }),
      (error) => setRead({ after: key, pieces, error }),
    );
  };
  const more = cut > 0 && (
    <p class="cut buttons">
      {count(cut, "more character")}
      <button type="button" class="small" onClick={loadMore}>
        Read on
      </button>
      {read.error?.message}
    </p>
  );
  return { texts: [first, ...pieces].map(({ text }) => text), more: more || null, loadMore };
}

export function Text({ text, cut = 0, rest }: Pick<Excerpt, "text"> & Partial<Excerpt>): JSX.Element {
  const { texts, more } = useExcerpt({ text, cut, rest });
  return (
    <div class="text">
      <pre>{text === "" ? <span class="faint">(empty)</span> : texts.map(plain)}</pre>
      {text !== "" && !more && <CopyButton text={texts.join("")} />}
      {more}
    </div>
  );
}

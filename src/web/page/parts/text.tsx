// Whatever a workflow, an agent or a file wrote is shown through these, as text.
import { Check, Copy } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Excerpt } from "../../../app/index.ts";
import { count } from "../lib/format.ts";

const MOST_DIFF_LINES = 5000;

/** Spells out the characters that would reorder or hide what a person is reading. */
export function plain(text: string): string {
  return text.replace(
    /[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]|(?![\t\n\r])\p{Cc}/gu,
    (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`,
  );
}

/** A message of Pawl's own, which has commands in backticks. */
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

export function Command({ text }: { text: string }): JSX.Element {
  return (
    <span class="command">
      <code>{text}</code>
      <CopyButton text={text} label="Copy the command" />
    </span>
  );
}

function Cut({ amount, noun }: { amount: number; noun: string }): JSX.Element | null {
  return amount > 0 ? (
    <p class="cut">Not shown: {count(amount, `more ${noun}`)}. The command line gives them all.</p>
  ) : null;
}

export function Text({ text, cut = 0 }: { text: string; cut?: number }): JSX.Element {
  return (
    <div class="text">
      <pre>{plain(text) || <span class="faint">(empty)</span>}</pre>
      {text !== "" && <CopyButton text={text} />}
      <Cut amount={cut} noun="character" />
    </div>
  );
}

const SIGNS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

export function Diff({ text, cut }: Excerpt): JSX.Element {
  if (text === "") return <p class="faint">No file changed.</p>;
  const lines = plain(text).replace(/\n$/, "").split("\n");
  let isHeader = true;
  const kindOf = (line: string): string | undefined => {
    if (line.startsWith("diff ")) isHeader = true;
    else if (line.startsWith("@@")) isHeader = false;
    if (isHeader) return line.startsWith("diff ") ? "file" : "header";
    return SIGNS[line.charAt(0)];
  };
  return (
    <div class="text diff">
      <pre>
        {lines.slice(0, MOST_DIFF_LINES).map((line, index) => (
          <span key={index} class={kindOf(line)}>{`${line}\n`}</span>
        ))}
      </pre>
      <Cut amount={lines.length - MOST_DIFF_LINES} noun="line" />
      <Cut amount={cut} noun="character" />
    </div>
  );
}

import { ChevronRight } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { DiffView, Excerpt } from "../../../runs/index.ts";
import { count, number } from "../lib/format.ts";
import { plain, useExcerpt } from "./text.tsx";

const SIGNS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };
/** With more files than this, all start collapsed, so that their names are not lost among their lines. */
const MOST_OPEN_AT_FIRST = 20;
/** These lines of a header only repeat the file's name. */
const REDUNDANT_HEADER = /^(diff --git |index |--- |\+\+\+ )/;

/** Shows every changed file. A long diff can be expanded to its end. */
export function Diff({ files }: DiffView): JSX.Element {
  if (files.length === 0) return <p class="faint">No file changed.</p>;
  return (
    <div class="files">
      {files.length > 1 && <p class="soft">{count(files.length, "file")} changed</p>}
      {files.map((file) => (
        <File key={file.path} file={file} isOpenAtFirst={files.length <= MOST_OPEN_AT_FIRST && file.cut === 0} />
      ))}
    </div>
  );
}

function File({ file, isOpenAtFirst }: { file: DiffView["files"][number]; isOpenAtFirst: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(isOpenAtFirst);
  const { texts, more, loadMore } = useExcerpt(file);
  const onToggle = ({ currentTarget: { open } }: JSX.TargetedEvent<HTMLDetailsElement>): void => {
    setOpen(open);
    if (open && texts.join("") === "") void loadMore();
  };
  return (
    <details class="text diff" open={isOpen} onToggle={onToggle}>
      <summary>
        <ChevronRight class="chevron" />
        <code class="grow">{plain(file.path)}</code>
        {file.added > 0 && <ins>+{number(file.added)}</ins>}
        {file.removed > 0 && <del>−{number(file.removed)}</del>}
      </summary>
      {isOpen && <Lines text={texts.join("")} />}
      {isOpen && more}
    </details>
  );
}

/** Shows the diff of one file. */
export function Patch(excerpt: Excerpt): JSX.Element {
  const { texts, more } = useExcerpt(excerpt);
  return (
    <div class="text diff">
      <Lines text={texts.join("")} />
      {more}
    </div>
  );
}

/** Neighbouring lines of one kind share an element, so that a long file stays quick to lay out. */
function Lines({ text }: { text: string }): JSX.Element {
  const blocks: { kind: string | undefined; text: string }[] = [];
  let isHeader = true;
  for (const line of plain(text).replace(/\n$/, "").split("\n")) {
    isHeader &&= !line.startsWith("@@");
    if (isHeader && REDUNDANT_HEADER.test(line)) continue;
    const [kind, last] = [isHeader ? "header" : SIGNS[line.charAt(0)], blocks.at(-1)];
    if (last && last.kind === kind) last.text += `${line}\n`;
    else blocks.push({ kind, text: `${line}\n` });
  }
  return (
    <pre>
      {blocks.map((block, index) => (
        <span key={index} class={block.kind}>
          {block.text}
        </span>
      ))}
    </pre>
  );
}

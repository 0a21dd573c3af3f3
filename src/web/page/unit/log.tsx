import { Fragment, type JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LogEntry } from "../../../runs/index.ts";
import { listen } from "../lib/api.ts";
import { facts } from "../lib/format.ts";
import type { Query } from "../lib/hooks.ts";
import { Loaded } from "../parts/states.tsx";
import { Command, plain } from "../parts/text.tsx";

/** Only the end of a longer log is kept. */
const MOST_CHARACTERS = 200_000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours and cursor moves begin with one.
const TERMINAL_CODES = /\u001b\[[0-?]*[ -/]*[@-~]/g;

interface Printed {
  entries: LogEntry[];
  isCut: boolean;
}

function headingOf({ unit, attempt, execution }: Pick<LogEntry, "unit" | "attempt" | "execution">): string {
  return facts(unit, attempt > 1 && `attempt ${attempt}`, execution !== undefined && `execution ${execution}`);
}

function append({ entries: before, isCut }: Printed, more: LogEntry[]): Printed {
  const entries = [...before];
  for (const entry of more) {
    const last = entries.at(-1);
    const goesOn = last && headingOf(last) === headingOf(entry) && last.stream === entry.stream;
    if (goesOn) entries[entries.length - 1] = { ...last, text: last.text + entry.text };
    else entries.push(entry);
  }
  let excess = entries.reduce((sum, { text }) => sum + text.length, -MOST_CHARACTERS);
  if (excess <= 0) return { entries, isCut };
  const kept = entries.flatMap((entry) => {
    const text = entry.text.slice(Math.max(0, excess));
    excess -= entry.text.length;
    return text === "" ? [] : { ...entry, text };
  });
  return { entries: kept, isCut: true };
}

export function Log({ id, unit, isAgent }: { id: string; unit: string; isAgent: boolean }): JSX.Element {
  const [query, setQuery] = useState<Query<Printed>>({});
  const [box, isAtEnd] = [useRef<HTMLPreElement>(null), useRef(true)];
  useEffect(() => {
    let printed: Printed;
    return listen("log", {
      input() {
        printed = { entries: [], isCut: false };
        return { run: id, unit };
      },
      onResult(entries) {
        printed = append(printed, entries);
        setQuery({ data: printed });
      },
      onError: (error) => setQuery({ error }),
    });
  }, [id, unit]);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [query]);
  const onScroll = ({
    currentTarget: { scrollHeight, scrollTop, clientHeight },
  }: JSX.TargetedEvent<HTMLPreElement>): void => {
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  return (
    <Loaded query={query}>
      {({ entries, isCut }) => (
        <>
          {isCut && (
            <p class="soft">
              This is the end of the log. For all of it: <Command text={`pawl logs ${id}`} />
            </p>
          )}
          <div class="text log">
            <pre ref={box} role="log" onScroll={onScroll}>
              {entries.length === 0 && <span class="faint">It has printed nothing.</span>}
              {entries.map((entry, index) => {
                const isNew = headingOf(entries[index - 1] ?? { unit, attempt: 1 }) !== headingOf(entry);
                return (
                  <Fragment key={index}>
                    {isNew && <b>{headingOf(entry)}</b>}
                    <Piece entry={entry} isAgent={isAgent} />
                  </Fragment>
                );
              })}
            </pre>
          </div>
        </>
      )}
    </Loaded>
  );
}

/** An agent's log has each tool call on a line that starts with `> `. */
function Piece({ entry: { text, stream }, isAgent }: { entry: LogEntry; isAgent: boolean }): JSX.Element {
  const shown = plain(text.replace(TERMINAL_CODES, ""));
  const parts = isAgent && stream === "stdout" ? shown.split(/^(> .*\n?)/m) : [shown];
  return <span class={stream}>{parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part))}</span>;
}

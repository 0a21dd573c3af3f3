import { RotateCcw, X } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { AttemptView, StepStatus, UnitDetail } from "../../../app/index.ts";
import { duration, facts, moment, spend } from "../lib/format.ts";
import { useNow, useQuery } from "../lib/hooks.ts";
import { type LiveRun, useRun } from "../lib/live.ts";
import { link, linkHere, unitLink } from "../lib/route.ts";
import { Loaded, Problem } from "../parts/states.tsx";
import { Status, StatusIcon } from "../parts/status.tsx";
import { Tabs } from "../parts/tabs.tsx";
import { Diff, plain, Text } from "../parts/text.tsx";
import { canRerun, Rerun } from "../run/actions.tsx";
import { Gate } from "./gate.tsx";
import { Log } from "./log.tsx";

const PAUSES: Partial<Record<AttemptView["kind"], string>> = { backoff: "Pause before the retry", limit: "Rate limit" };

export function UnitPanel({ id, unit }: { id: string; unit: string }): JSX.Element {
  const panel = useRef<HTMLElement>(null);
  const run = useRun(id);
  useEffect(() => {
    // A grid keeps the focus, so that its arrow keys go on working.
    const opener = document.activeElement as HTMLElement | null;
    if (opener?.tagName === "CANVAS") return;
    panel.current?.focus({ preventScroll: true });
    return () => {
      if (document.activeElement === document.body || panel.current?.contains(document.activeElement))
        opener?.focus({ preventScroll: true });
    };
  }, []);
  return (
    <aside ref={panel} class="panel card stack" aria-label={unit} tabIndex={-1}>
      <a class="button icon close" href={linkHere({ unit: undefined, in: undefined })} aria-label="Close" title="Close">
        <X />
      </a>
      <Loaded query={run}>{(live) => <Detail run={live} unit={unit} />}</Loaded>
    </aside>
  );
}

function Detail({ run, unit }: { run: LiveRun; unit: string }): JSX.Element {
  const query = useQuery("unit", { run: run.head.id, unit }, { version: run.cursor });
  return <Loaded query={query}>{(detail) => <Unit run={run} detail={detail} />}</Loaded>;
}

function Unit({ run, detail }: { run: LiveRun; detail: UnitDetail }): JSX.Element {
  const { id } = run.head;
  const { unit, item, status, error, asked, attempts, criteria, verdicts, result, child, rounds, hasDiff } = detail;
  const [isRerunning, setRerunning] = useState(false);
  // The attempt of a queued item is a run of its own.
  const isUnit = asked?.kind === "prompt" || asked?.kind === "command";
  const hasLog = attempts.some(({ kind }) => kind === "work" || kind === "gate" || (kind === "child" && isUnit));
  return (
    <>
      <header class="bar">
        <h2>{plain(item ?? unit)}</h2>
        <Status status={status} />
      </header>
      <div class="buttons soft">
        {unit !== detail.step && (
          <span>
            <a href={unitLink(id, detail.step)}>{detail.step}</a>
            {unit.slice(detail.step.length)}
          </span>
        )}
        {spend(detail.usage)}
        {child && <a href={link(["runs", child])}>Open the child run</a>}
        {rounds.map((round, index) => (
          <a key={round.unit} href={unitLink(id, round.unit)}>
            {round.hasWork ? `Round ${index + 1}` : "Last check"}
          </a>
        ))}
        {canRerun(run.head) && (
          <button type="button" class="small" onClick={() => setRerunning(true)}>
            <RotateCcw />
            Rerun from {detail.step}
          </button>
        )}
      </div>
      <Problem error={error} />
      <Tabs
        param="pane"
        tabs={{
          Log: hasLog && (() => <Log id={id} unit={unit} isAgent={asked?.kind === "prompt"} />),
          Result: result && (() => <Text {...result} />),
          Prompt: asked?.kind === "prompt" && (() => <Text {...asked} />),
          Command: asked?.kind === "command" && (() => <Text {...asked} />),
          Attempts: attempts.length > 0 && (() => <Attempts attempts={attempts} />),
          Gate: verdicts.length + criteria.length > 0 && (() => <Gate criteria={criteria} verdicts={verdicts} />),
          Diff: hasDiff && (() => <UnitDiff id={id} unit={unit} status={status} />),
        }}
      />
      {isRerunning && <Rerun run={run} from={detail.step} onClose={() => setRerunning(false)} />}
    </>
  );
}

function Attempts({ attempts }: { attempts: AttemptView[] }): JSX.Element {
  const now = useNow();
  return (
    <ol class="history">
      {attempts.map(({ name, kind, attempt, status, start, end, usage, error }, index) => (
        <li key={index}>
          <StatusIcon status={PAUSES[kind] ? "waiting" : status} />
          <strong>{PAUSES[kind] ?? name}</strong>
          <span class="soft" title={moment(start)}>
            {facts(
              attempt !== undefined && `attempt ${attempt}`,
              status === "interrupted" ? status : duration((end ?? now) - start),
              spend(usage),
            )}
          </span>
          {error && <Text text={[error.message, error.tail].filter(Boolean).join("\n\n")} />}
        </li>
      ))}
    </ol>
  );
}

function UnitDiff({ id, unit, status }: { id: string; unit: string; status: StepStatus }): JSX.Element {
  const query = useQuery(
    "diff",
    { run: id, unit },
    { version: status, everyMs: status === "running" ? 3000 : undefined },
  );
  return <Loaded query={query}>{(diff) => <Diff {...diff} />}</Loaded>;
}

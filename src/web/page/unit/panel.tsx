import { History, RotateCcw, X } from "lucide-preact";
import { Fragment, type JSX } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Excerpt, UnitDetail } from "../../../runs/index.ts";
import { facts, spend } from "../lib/format.ts";
import { usePinned, useQuery } from "../lib/hooks.ts";
import { type LiveRun, useRun } from "../lib/live.ts";
import { closeLink, link, unitLink } from "../lib/route.ts";
import { Loaded, Outdated, Problem } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { Tabs } from "../parts/tabs.tsx";
import { plain, Text } from "../parts/text.tsx";
import { canRerun, Rerun } from "../run/rerun.tsx";
import { Rewind } from "../run/rewind.tsx";
import { Trail } from "../run/trail.ts";
import { UnitDiff } from "./diff.tsx";
import { Log } from "./log.tsx";
import { Tell } from "./tell.tsx";
import { Tries } from "./tries.tsx";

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
      <a class="button icon close" href={closeLink()} aria-label="Close" title="Close">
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
  const { head } = run;
  const { id } = head;
  const { unit, step, item, value, status, error, asked, tries, criteria, result, child, rounds, hasDiff } = detail;
  const [dialog, setDialog] = useState<"rerun" | "rewind">();
  const close = (): void => setDialog(undefined);
  const isWhole = unit === step && (rounds.length > 0 || run.steps.get(step)?.items !== undefined);
  const denied = run.steps.get(step)?.denied;
  const attempts = tries.flatMap((each) => each.attempts);
  const hasLog = (asked && !isWhole) || attempts.some(({ kind }) => kind === "work" || kind === "gate");
  return (
    <>
      <Path run={id} detail={detail} />
      <header class="bar">
        <h2>{plain(item ?? unit)}</h2>
        <Status status={status} />
      </header>
      <div class="buttons soft">
        {spend(detail.usage)}
        {child && <a href={link(["runs", child])}>Open the child run</a>}
        {rounds.map((round, index) => (
          <a key={round.unit} href={unitLink(id, round.unit)}>
            {round.hasWork ? `Round ${index + 1}` : "Last check"}
          </a>
        ))}
        {asked?.kind === "prompt" && <Tell run={id} unit={unit} isRunning={status === "running"} />}
        {canRerun(head) && (
          <button type="button" class="small" onClick={() => setDialog("rerun")}>
            <RotateCcw />
            Rerun from {step}
          </button>
        )}
        {head.canRewind && run.steps.get(step)?.status === "completed" && (
          <button type="button" class="small" onClick={() => setDialog("rewind")}>
            <History />
            Rewind to {step}
          </button>
        )}
      </div>
      <Problem error={error} />
      {denied && <p class="soft">{plain(`Denied in this step: ${denied.join("; ")}`)}</p>}
      <Tabs
        param="pane"
        tabs={{
          Log: hasLog && (() => <Log id={id} unit={unit} isAgent={asked?.kind === "prompt"} />),
          Result: result && (() => <Pinned latest={[result]} />),
          Item: value && (() => <Text {...value} />),
          Prompt: asked?.kind === "prompt" && (() => <Prompt detail={detail} asked={asked} />),
          Command: asked?.kind === "command" && (() => <Text {...asked} />),
          Tries: tries.length + criteria.length > 0 && (() => <Tries run={id} detail={detail} />),
          Diff: hasDiff && (() => <UnitDiff run={id} unit={unit} status={status} />),
        }}
      />
      {dialog === "rerun" && <Rerun run={run} from={step} onClose={close} />}
      {dialog === "rewind" && <Rewind run={run} to={step} onClose={close} />}
    </>
  );
}

/** Shows the path from the root run down to a unit that is not one of the root's own steps. */
function Path({ run, detail: { step, unit } }: { run: string; detail: UnitDetail }): JSX.Element | null {
  const trail = useContext(Trail);
  const above = trail.at(-1)?.child === run ? trail : [];
  const crumbs = [...above, ...(unit === step ? [] : [{ run, unit: step, item: undefined }])];
  if (crumbs.length === 0) return null;
  return (
    <nav class="path soft" aria-label="Path">
      {crumbs.map((crumb) => (
        <Fragment key={`${crumb.run} ${crumb.unit}`}>
          <a href={unitLink(crumb.run, crumb.unit)}>{plain(facts(crumb.unit, crumb.item))}</a>
          {" / "}
        </Fragment>
      ))}
      {unit}
    </nav>
  );
}

/** Shows the prompt that the unit's latest try was sent. */
function Prompt({ detail, asked }: { detail: UnitDetail; asked: Excerpt }): JSX.Element {
  const sent = detail.tries
    .map(({ prompts }) => prompts.filter(({ to }) => to === "unit"))
    .findLast(({ length }) => length > 0);
  if (sent) return <Pinned latest={sent} />;
  return (
    <>
      <p class="soft">No prompt is on record here. These are its instructions.</p>
      <Text {...asked} />
    </>
  );
}

/** A later try does not replace the text that is being read. */
function Pinned({ latest }: { latest: Excerpt[] }): JSX.Element {
  const [texts, refresh] = usePinned(latest, JSON.stringify(latest));
  return (
    <>
      <Outdated refresh={refresh} />
      {texts.map((text, index) => (
        <Text key={index} {...text} />
      ))}
    </>
  );
}

import { ChevronRight, ExternalLink, Hourglass } from "lucide-preact";
import type { JSX } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { ChildRow, FailureRow, StepCard } from "../../../runs/index.ts";
import { call } from "../lib/api.ts";
import { facts, isGoing, number } from "../lib/format.ts";
import { useNow, useQuery } from "../lib/hooks.ts";
import { type LiveRun, useRun } from "../lib/live.ts";
import { link, selectedUnit, unitLink } from "../lib/route.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { StatusIcon } from "../parts/status.tsx";
import { plain } from "../parts/text.tsx";
import { Graph, stepFacts } from "./graph.tsx";
import { Grid } from "./grid.tsx";
import { Trail, useOpenUnit } from "./trail.ts";

const PAGE_SIZE = 100;

/** Shows a run's steps, then its maps and its children. An opened child shows the same, in place. */
export function Steps({ run }: { run: LiveRun }): JSX.Element {
  const [shown, setShown] = useState(PAGE_SIZE);
  const [earlier, setEarlier] = useState<StepCard[]>([]);
  const { id, stepsLeftOut } = run.head;
  const steps = [...new Map([...earlier.map((step) => [step.id, step] as const), ...run.steps]).values()];
  if (steps.length === 0) return <Empty icon={Hourglass} title="No step has begun" />;
  const recent = run.outline ? steps : steps.slice(-shown);
  const hidden = steps.length - recent.length + (earlier.length > 0 ? 0 : stepsLeftOut);
  const showEarlier = async (): Promise<void> => {
    if (stepsLeftOut > 0 && earlier.length === 0 && shown * 2 > steps.length)
      setEarlier(await call("allSteps", { run: id }));
    setShown(shown * 2);
  };
  return (
    <>
      {hidden > 0 && (
        <button type="button" onClick={showEarlier}>
          Show earlier steps ({number(hidden)})
        </button>
      )}
      {run.outline ? <Graph run={run} outline={run.outline} /> : <List run={run} steps={recent} />}
      {recent.map((step) => {
        if (step.items) return <MapSection key={step.id} run={run} step={step} />;
        return step.child && <ChildSection key={step.id} run={id} step={step} child={step.child} />;
      })}
    </>
  );
}

/** Lists the steps of a workflow in code, which has no plan to draw a graph from. */
function List({ run: { head }, steps }: { run: LiveRun; steps: StepCard[] }): JSX.Element {
  const now = useNow(isGoing(head.status));
  return (
    <div class="card list">
      {steps.map((step) => (
        <a key={step.id} href={unitLink(head.id, step.id)} aria-current={selectedUnit(head.id) === step.id} data-row>
          <StatusIcon status={step.status} failures={step.items?.failed} />
          <strong>{step.id}</strong>
          <span class="soft">{stepFacts(step, now)}</span>
        </a>
      ))}
    </div>
  );
}

function MapSection({ run, step }: { run: LiveRun; step: StepCard }): JSX.Element {
  const { id } = run.head;
  const place = useOpenUnit(id);
  const opened = place?.startsWith(`${step.id}[`) ? place : undefined;
  const [limit, setLimit] = useState(0);
  const { total, done = 0, failed = 0 } = step.items ?? {};
  const share = total === undefined ? number(done) : `${number(done)} of ${number(total)}`;
  const mayHaveChildren = !run.outline || run.outline.some((each) => each.id === step.id && each.kind === "child");
  const listed = Math.max(limit, step.failures.length);
  const { count: active, first } = step.active;
  return (
    <section class="card section" aria-label={`Items of ${step.id}`}>
      <header>
        <StatusIcon status={step.status} failures={failed} />
        <h3>{step.id}</h3>
        <span class="soft">{facts(`${share} done`, failed > 0 && `${number(failed)} failed`)}</span>
      </header>
      <Grid run={run} step={step} />
      <div class="list">
        {limit === 0 ? failureLines(id, step.failures) : <Failures run={id} step={step} limit={limit} />}
        {failed > listed && (
          <button type="button" class="small" onClick={() => setLimit(listed + PAGE_SIZE)}>
            Show more failures ({number(failed - listed)})
          </button>
        )}
      </div>
      <div class="list active">
        {first.map(({ unit, item, activity }) => (
          <ItemLine key={unit} run={id} status="running" unit={unit} item={item} text={activity} />
        ))}
        {active > first.length && <p class="soft">and {number(active - first.length)} more at work</p>}
      </div>
      {opened && mayHaveChildren && <ItemChild key={opened} run={run} unit={opened} />}
    </section>
  );
}

function failureLines(run: string, failures: FailureRow[]): JSX.Element[] {
  return failures.map(({ unit, item, message }) => (
    <ItemLine key={unit} run={run} status="failed" unit={unit} item={item} text={message} />
  ));
}

function Failures({ run, step, limit }: { run: string; step: StepCard; limit: number }): JSX.Element {
  const last = useRef(step.failures);
  last.current =
    useQuery("failures", { run, step: step.id, limit }, { version: step.items?.failed }).data ?? last.current;
  return <>{failureLines(run, last.current)}</>;
}

interface ItemLineProps {
  run: string;
  status: "failed" | "running";
  unit: string;
  item: string | undefined;
  text: string | undefined;
}

function ItemLine({ run, status, unit, item = unit, text = "" }: ItemLineProps): JSX.Element {
  return (
    <a href={unitLink(run, unit)} title={facts(item, text)} aria-current={selectedUnit(run) === unit} data-row>
      <StatusIcon status={status} />
      {item !== unit && <code class="faint">{unit.slice(unit.lastIndexOf("["))}</code>}
      <strong>{plain(item)}</strong>
      <span class="soft">{plain(text)}</span>
    </a>
  );
}

function ItemChild({ run, unit }: { run: LiveRun; unit: string }): JSX.Element | null {
  const { child, item } = useQuery("unit", { run: run.head.id, unit }, { version: run.cursor }).data ?? {};
  return child ? <Child key={child} id={child} title={plain(item ?? unit)} /> : null;
}

function ChildSection({ run, step, child }: { run: string; step: StepCard; child: ChildRow }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  // Each round of a loop has a child of its own, and the address may name an earlier one.
  const named = useContext(Trail).find(
    (crumb) => crumb.run === run && crumb.unit.replace(/#\d+$/, "") === step.id,
  )?.child;
  useEffect(() => void (named && setOpen(true)), [named]);
  const shown = named ?? child.id;
  return (
    <details class="card section" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-row>
        <StatusIcon status={child.status} />
        <h3>{step.id}</h3>
        <span class="soft grow">{facts("child run", child.workflow !== step.id && child.workflow)}</span>
        <ChevronRight class="chevron" />
      </summary>
      {isOpen && <Child key={shown} id={shown} />}
    </details>
  );
}

function Child({ id, title }: { id: string; title?: string }): JSX.Element {
  return (
    <div class="child stack">
      {title && <h3>{title}</h3>}
      <Loaded query={useRun(id)}>{(run) => <Steps run={run} />}</Loaded>
      <a class="aside" href={link(["runs", id])}>
        <ExternalLink />
        Open this run by itself
      </a>
    </div>
  );
}

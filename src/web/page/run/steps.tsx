import { ChevronRight, ExternalLink, Hourglass } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { StepCard } from "../../../app/index.ts";
import { facts, isGoing, number } from "../lib/format.ts";
import { useNow, useQuery } from "../lib/hooks.ts";
import { type LiveRun, useRun } from "../lib/live.ts";
import { link, selectedUnit, unitLink } from "../lib/route.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { StatusIcon } from "../parts/status.tsx";
import { plain } from "../parts/text.tsx";
import { Graph, stepFacts } from "./graph.tsx";
import { Grid } from "./grid.tsx";

const AT_A_TIME = 100;

/** A run's steps, then its maps and its children. A child that is opened shows the same, in place. */
export function Steps({ run }: { run: LiveRun }): JSX.Element {
  const steps = [...run.steps.values()];
  const [shown, setShown] = useState(AT_A_TIME);
  if (steps.length === 0) return <Empty icon={Hourglass} title="No step has begun" />;
  const recent = run.outline ? steps : steps.slice(-shown);
  return (
    <>
      {recent.length < steps.length && (
        <button type="button" onClick={() => setShown(shown * 2)}>
          Show earlier steps ({number(steps.length - recent.length)})
        </button>
      )}
      {run.outline ? <Graph run={run} outline={run.outline} /> : <List run={run} steps={recent} />}
      {recent.map((step) => {
        if (step.items) return <MapSection key={step.id} run={run} step={step} />;
        return step.child && <ChildSection key={step.id} step={step} child={step.child} />;
      })}
    </>
  );
}

/** Code has no plan, so its steps are known only as they come. */
function List({ run: { head }, steps }: { run: LiveRun; steps: StepCard[] }): JSX.Element {
  const now = useNow(isGoing(head.status));
  return (
    <div class="card list">
      {steps.map((step) => (
        <a key={step.id} href={unitLink(head.id, step.id)} aria-current={selectedUnit(head.id) === step.id} data-row>
          <StatusIcon status={step.status} />
          <strong>{step.id}</strong>
          <span class="soft">{stepFacts(step, now)}</span>
        </a>
      ))}
    </div>
  );
}

function MapSection({ run, step }: { run: LiveRun; step: StepCard }): JSX.Element {
  const { id } = run.head;
  const [opened, setOpened] = useState<string>();
  const { total, done = 0, failed = 0 } = step.items ?? {};
  const share = total === undefined ? number(done) : `${number(done)} of ${number(total)}`;
  const mayHaveChildren = !run.outline || run.outline.some((each) => each.id === step.id && each.kind === "child");
  const line = (status: "failed" | "running", unit: string, item = unit, text = ""): JSX.Element => (
    <a key={unit} href={unitLink(id, unit)} title={text} onClick={() => setOpened(unit)} data-row>
      <StatusIcon status={status} />
      <strong>{plain(item)}</strong>
      <span class="soft">{plain(text)}</span>
    </a>
  );
  return (
    <section class="card section" aria-label={`Items of ${step.id}`}>
      <header>
        <StatusIcon status={step.status} />
        <h3>{step.id}</h3>
        <span class="soft">{facts(`${share} done`, failed > 0 && `${number(failed)} failed`)}</span>
      </header>
      <Grid run={run} step={step} onOpen={setOpened} />
      <div class="list">{step.failures.map(({ unit, item, message }) => line("failed", unit, item, message))}</div>
      <div class="list active">
        {step.active.map(({ unit, item, activity }) => line("running", unit, item, activity))}
      </div>
      {opened && mayHaveChildren && <ItemChild run={run} unit={opened} />}
    </section>
  );
}

function ItemChild({ run, unit }: { run: LiveRun; unit: string }): JSX.Element | null {
  const { child, item } = useQuery("unit", { run: run.head.id, unit }, { version: run.cursor }).data ?? {};
  return child ? <Child key={child} id={child} title={plain(item ?? unit)} /> : null;
}

function ChildSection({ step, child }: { step: StepCard; child: NonNullable<StepCard["child"]> }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="card section" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-row>
        <StatusIcon status={child.status} />
        <h3>{step.id}</h3>
        <span class="soft grow">child run of {child.workflow}</span>
        <ChevronRight class="chevron" />
      </summary>
      {isOpen && <Child key={child.id} id={child.id} />}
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

import { CornerLeftUp, FileOutput } from "lucide-preact";
import type { JSX } from "preact";
import type { RunHead } from "../../../runs/index.ts";
import { ago, cost, elapsed, folderName, isGoing, moment, number, tokens } from "../lib/format.ts";
import { useNow, useQuery, useTitle } from "../lib/hooks.ts";
import { type LiveRun, useRun } from "../lib/live.ts";
import { link, route } from "../lib/route.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Status, Tolerated } from "../parts/status.tsx";
import { Tabs } from "../parts/tabs.tsx";
import { CopyButton, Text } from "../parts/text.tsx";
import { UnitPanel } from "../unit/panel.tsx";
import { Actions } from "./actions.tsx";
import { Artifacts } from "./artifacts.tsx";
import { Changes } from "./changes.tsx";
import { Costs } from "./costs.tsx";
import { Needs } from "./needs.tsx";
import { Steps } from "./steps.tsx";
import { Timeline } from "./timeline.tsx";
import { Trail, useTrail } from "./trail.ts";

export function RunPage({ prefix }: { prefix: string }): JSX.Element {
  return <Loaded query={useQuery("find", { run: prefix })}>{(id) => <Followed id={id} />}</Loaded>;
}

function Followed({ id }: { id: string }): JSX.Element {
  return <Loaded query={useRun(id)}>{(run) => <Run run={run} />}</Loaded>;
}

function Run({ run }: { run: LiveRun }): JSX.Element {
  const { head } = run;
  const { unit, in: owner = head.id } = route.value.params;
  useTitle(`${head.workflow} · ${head.status}`);
  return (
    <Trail.Provider value={useTrail(head.id)}>
      <div class={unit ? "run with-panel" : "run"}>
        <div class="stack">
          <header class="bar">
            <h1>{head.workflow}</h1>
            <span class="grow" role="status">
              <Status status={head.status} /> <Tolerated count={head.tolerated} />
            </span>
            <Actions run={run} />
          </header>
          <Facts head={head} />
          <Needs head={head} />
          <Tabs
            param="tab"
            isMain
            tabs={{
              Steps: () => <Steps run={run} />,
              Timeline: () => <Timeline run={run} />,
              Cost: () => <Costs run={run} />,
              Changes: head.hasChanges && (() => <Changes run={run} />),
              Artifacts: !head.isCode && (() => <Artifacts head={head} />),
              Output: () => <Output head={head} />,
            }}
          />
        </div>
        {unit && <UnitPanel key={`${owner} ${unit}`} id={owner} unit={unit} />}
      </div>
    </Trail.Provider>
  );
}

function Facts({ head }: { head: RunHead }): JSX.Element {
  const { id, parent, project, queue, usage, createdAt } = head;
  const now = useNow(isGoing(head.status));
  const facts: [name: string, value: string | false | null | undefined, title?: string][] = [
    ["Project", project && folderName(project), head.folder],
    ["Branch", head.branch],
    ["Mocked", head.mocked && "some steps"],
    ["Queue", queue],
    ["Started", ago(createdAt, now), moment(createdAt)],
    ["Time", elapsed(head, now)],
    ["Units", usage.units > 0 && number(usage.units)],
    ["Tokens", usage.tokens > 0 && tokens(usage), number(usage.tokens)],
    ["Cost", usage.costUsd !== 0 && cost(usage)],
  ];
  return (
    <dl class="facts">
      <div>
        <dt>Run</dt>
        <dd>
          <code>{id.slice(0, 8)}</code>
          <CopyButton text={id} label="Copy the run's id" />
        </dd>
      </div>
      {parent && (
        <div>
          <dt>Child of</dt>
          <dd>
            <CornerLeftUp />
            <a href={link(["runs", parent])}>
              <code>{parent.slice(0, 8)}</code>
            </a>
          </dd>
        </div>
      )}
      {facts.map(
        ([name, value, title]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd title={title}>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Output({ head: { id, status } }: { head: RunHead }): JSX.Element {
  const none = status === "completed" ? "The run gave no output" : "A run has its output once it has completed";
  return (
    <Loaded query={useQuery("output", { run: id }, { version: status })}>
      {(output) => (output ? <Text {...output} /> : <Empty icon={FileOutput} title={none} />)}
    </Loaded>
  );
}

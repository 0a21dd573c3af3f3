import { GitMerge, Hand, Inbox, type LucideIcon, OctagonAlert, Radio, SearchX } from "lucide-preact";
import type { JSX } from "preact";
import type { Attention, RunQuery, RunRow } from "../../../runs/index.ts";
import { RUN_STATUSES } from "../../../views/statuses.ts";
import { ago, cost, count, elapsed, facts, moment, number, projectName, shortMoment, tokens } from "../lib/format.ts";
import { useNow, useQuery, useTitle } from "../lib/hooks.ts";
import { go, link, linkHere, route } from "../lib/route.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Status, Tolerated } from "../parts/status.tsx";
import { Command, plain } from "../parts/text.tsx";

const POLL = { everyMs: 1500 };

const NEEDS: Record<Attention["needs"], { icon: LucideIcon; noun: string; title(subject: string): string }> = {
  answer: { icon: Hand, noun: "question", title: (question) => question },
  signal: { icon: Radio, noun: "signal", title: (name) => `Waiting for the signal ${name}` },
  resume: { icon: OctagonAlert, noun: "block", title: (why) => why },
  landing: { icon: GitMerge, noun: "unit", title: (unit) => `The work of ${unit} has yet to land` },
};

/** Returns the start of a day such as `2026-03-31`, or of a later day, in the reader's own time zone. */
function startOfDay(day: string | undefined, daysLater = 0): number | undefined {
  const date = new Date(`${day}T00:00`);
  return Math.max(0, date.setDate(date.getDate() + daysLater)) || undefined;
}

export function Runs(): JSX.Element {
  const { status, workflow, project, from, to, before } = route.value.params;
  const filter = { status, workflow, project, since: startOfDay(from), until: startOfDay(to, 1) } as RunQuery;
  const page = useQuery("runs", { ...filter, before }, POLL);
  const total = useQuery("count", filter, { version: page.data?.runs.map(({ id }) => id).join() }).data;
  const waiting = useQuery("attention", {}, POLL).data ?? [];
  const { workflows = [], projects = [] } = useQuery("facets", {}, { everyMs: 30_000 }).data ?? {};
  useTitle(waiting.length > 0 ? `(${waiting.length}) Runs` : "Runs");
  return (
    <div class="stack roomy">
      {waiting.length > 0 && (
        <section class="stack" aria-label="Waiting for you">
          <h2>Waiting for you</h2>
          <div class="asks">
            {waiting.map((run) => (
              <Ask key={run.id} run={run} projects={projects} />
            ))}
          </div>
        </section>
      )}
      <section class="stack">
        <header class="bar">
          <h1>Runs {total && <small class="soft">{`${number(total.count)}${total.hasMore ? "+" : ""}`}</small>}</h1>
          <Filter name="status" all="Any status" choices={RUN_STATUSES} />
          <Filter name="workflow" all="Every workflow" choices={workflows} />
          <Filter name="project" all="Every project" choices={projects} />
          <Day name="from" label="From" />
          <Day name="to" label="to" />
        </header>
        <Loaded query={page}>
          {({ runs, next }) =>
            runs.length === 0 ? (
              <NoRuns isFiltered={Boolean(status ?? workflow ?? project ?? from ?? to ?? before)} />
            ) : (
              <>
                <Table runs={runs} projects={projects} />
                <nav class="pages">
                  {before && (
                    <a class="button" href={linkHere({ before: undefined })}>
                      Newest
                    </a>
                  )}
                  {next && (
                    <a class="button" href={linkHere({ before: next })} onClick={() => scrollTo(0, 0)}>
                      Older
                    </a>
                  )}
                </nav>
              </>
            )
          }
        </Loaded>
      </section>
    </div>
  );
}

function Filter({ name, all, choices }: { name: string; all: string; choices: readonly string[] }): JSX.Element {
  const chosen = route.value.params[name] ?? "";
  const options = chosen === "" || choices.includes(chosen) ? choices : [chosen, ...choices];
  const choose = (value: string): void => go(linkHere({ [name]: value, before: undefined }));
  return (
    <select aria-label={name} data-search value={chosen} onChange={({ currentTarget }) => choose(currentTarget.value)}>
      <option value="">{all}</option>
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}

function Day({ name, label }: { name: string; label: string }): JSX.Element {
  const choose = (value: string): void => go(linkHere({ [name]: value, before: undefined }));
  return (
    <label class="inline">
      {label}
      <input
        type="date"
        value={route.value.params[name] ?? ""}
        onChange={({ currentTarget }) => choose(currentTarget.value)}
      />
    </label>
  );
}

function Ask({ run, projects }: { run: Attention; projects: string[] }): JSX.Element {
  const { needs, subject, item, project } = run;
  const { icon: Icon, noun, title } = NEEDS[needs];
  const where = project !== null && projectName(project, projects);
  return (
    <a class="ask" href={link(["runs", run.id], { tab: needs === "landing" ? "changes" : undefined })} data-row>
      <Icon />
      <strong>{plain(title(subject))}</strong>
      <span>
        {plain(
          facts(run.workflow, item, run.count > 1 && count(run.count, noun), where, ago(run.updatedAt, Date.now())),
        )}
      </span>
    </a>
  );
}

function Table({ runs, projects }: { runs: RunRow[]; projects: string[] }): JSX.Element {
  const now = useNow();
  return (
    <table class="card rows runs">
      <thead>
        <tr>
          <th>Workflow</th>
          <th>Status</th>
          <th class="wide-only">Project</th>
          <th class="amount">Started</th>
          <th class="amount wide-only">Time</th>
          <th class="amount wide-only">Tokens</th>
          <th class="amount wide-only">Cost</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={run.id}>
            <td>
              <a href={link(["runs", run.id])} data-row>
                {run.workflow}
              </a>
              <code class="faint wide-only">{run.id.slice(0, 8)}</code>
              {run.status !== "canceled" && run.error && (
                <span class="faint wide-only">{plain(run.error.message)}</span>
              )}
            </td>
            <td>
              <Status status={run.status} /> <Tolerated count={run.tolerated} />
            </td>
            <td class="soft wide-only" title={run.project ?? undefined}>
              {run.project === null ? "–" : projectName(run.project, projects)}
            </td>
            <td class="amount" title={facts(moment(run.createdAt), ago(run.createdAt, now))}>
              {shortMoment(run.createdAt)}
            </td>
            <td class="amount wide-only">{elapsed(run, now)}</td>
            <td class="amount wide-only">{tokens(run.usage)}</td>
            <td class="amount wide-only">{cost(run.usage)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function NoRuns({ isFiltered }: { isFiltered: boolean }): JSX.Element {
  return isFiltered ? (
    <Empty icon={SearchX} title="No run fits these filters">
      <a href="#/">Show every run</a>
    </Empty>
  ) : (
    <Empty icon={Inbox} title="No runs yet">
      <p>Start one in a terminal, and it shows here.</p>
      <Command text="pawl new hello && pawl run hello" />
    </Empty>
  );
}

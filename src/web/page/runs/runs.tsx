import { Hand, Inbox, OctagonAlert, SearchX } from "lucide-preact";
import type { JSX } from "preact";
import type { Attention, RunQuery, RunRow } from "../../../app/index.ts";
import { RUN_STATUSES } from "../../../views/statuses.ts";
import { ago, cost, count, elapsed, facts, folderName, moment, tokens } from "../lib/format.ts";
import { useNow, useQuery, useTitle } from "../lib/hooks.ts";
import { go, link, linkHere, route } from "../lib/route.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { Command, plain } from "../parts/text.tsx";

const POLL = { everyMs: 1500 };

export function Runs(): JSX.Element {
  const { status, workflow, project, before } = route.value.params;
  const page = useQuery("runs", { status, workflow, project, before } as RunQuery, POLL);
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
              <Ask key={run.id} run={run} />
            ))}
          </div>
        </section>
      )}
      <section class="stack">
        <header class="bar">
          <h1>Runs</h1>
          <Filter name="status" all="Any status" choices={RUN_STATUSES} />
          <Filter name="workflow" all="Every workflow" choices={workflows} />
          <Filter name="project" all="Every project" choices={projects} />
        </header>
        <Loaded query={page}>
          {({ runs, next }) =>
            runs.length === 0 ? (
              <NoRuns isFiltered={Boolean(status ?? workflow ?? project ?? before)} />
            ) : (
              <>
                <Table runs={runs} />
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

function Ask({ run }: { run: Attention }): JSX.Element {
  const { question, questions, error, project } = run;
  const more = questions > 1 && count(questions, "question");
  return (
    <a class="ask" href={link(["runs", run.id])} data-row>
      {question ? <Hand /> : <OctagonAlert />}
      <strong>{plain(question?.question ?? error?.message ?? "Blocked")}</strong>
      <span>
        {facts(
          run.workflow,
          question?.item,
          more,
          project !== null && folderName(project),
          ago(run.updatedAt, Date.now()),
        )}
      </span>
    </a>
  );
}

function Table({ runs }: { runs: RunRow[] }): JSX.Element {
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
              <Status status={run.status} />
            </td>
            <td class="soft wide-only" title={run.project ?? undefined}>
              {run.project === null ? "–" : folderName(run.project)}
            </td>
            <td class="amount" title={moment(run.createdAt)}>
              {ago(run.createdAt, now)}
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

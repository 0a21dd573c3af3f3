import { ChevronRight, GitBranch, GitMerge } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { LandingView, Work } from "../../../app/index.ts";
import { call } from "../lib/api.ts";
import { count } from "../lib/format.ts";
import { useQuery } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Empty, Loaded, Problem } from "../parts/states.tsx";
import { Diff } from "../parts/text.tsx";

const TONES = {
  unaccepted: "pending",
  accepted: "waiting",
  landed: "completed",
  skipped: "skipped",
  in_place: "completed",
};

/** The work that units did in worktrees, and then what was changed in the run's own folder. */
export function Changes({ run: { head, steps } }: { run: LiveRun }): JSX.Element {
  const [landings, setLandings] = useState<LandingView[]>([]);
  const [asked, setAsked] = useState<{ unit?: string; shown: string[] }>();
  const progress = [...steps.values()].map(({ status, items }) => `${status}${items?.done}`).join();
  // Landing leaves no event, so it is read again when the dialog closes.
  const query = useQuery("work", { run: head.id }, { version: `${progress} ${asked === undefined}` });
  const due = query.data?.filter(({ status }) => status === "accepted") ?? [];
  const ask = (works: Work[], unit?: string): void => setAsked({ unit, shown: works.map(({ digest }) => digest) });
  return (
    <>
      {due.length > 0 && (
        <div class="bar">
          <p class="grow">The accepted work of {count(due.length, "unit")} has yet to land.</p>
          <button type="button" class="primary" onClick={() => ask(due)}>
            <GitMerge />
            Land all
          </button>
        </div>
      )}
      {landings.map(({ unit, error }) => (
        <Problem key={unit} error={error && { ...error, message: `${unit}: ${error.message}` }} />
      ))}
      <Loaded query={query}>
        {(works) =>
          works.length === 0 ? (
            <Empty icon={GitBranch} title="No file has changed yet" />
          ) : (
            works.map((work) => (
              <Change key={work.unit} work={work} isOnly={works.length === 1} onLand={() => ask([work], work.unit)} />
            ))
          )
        }
      </Loaded>
      {asked && (
        <Dialog
          title={`Land ${asked.unit ?? `the work of ${count(asked.shown.length, "unit")}`}?`}
          onClose={() => setAsked(undefined)}
          action={{ label: "Land it", run: async () => setLandings(await call("land", { run: head.id, ...asked })) }}
        >
          <p>
            It is merged into <code>{head.folder}</code>. Work that conflicts, or that fails its gate's command once
            merged, is left as it is.
          </p>
        </Dialog>
      )}
    </>
  );
}

function Change({
  work: { unit, status, diff },
  isOnly,
  onLand,
}: {
  work: Work;
  isOnly: boolean;
  onLand(): void;
}): JSX.Element {
  const [isOpen, setOpen] = useState(isOnly);
  return (
    <details class="card section" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-row>
        <h3>{status === "in_place" ? "The run's folder" : unit}</h3>
        <span class={`pill ${TONES[status]}`}>{status.replace("_", " ")}</span>
        <span class="soft grow">{count(diff.text.match(/^diff --git /gm)?.length ?? 0, "file")}</span>
        <ChevronRight class="chevron" />
      </summary>
      {isOpen && (
        <div class="child stack">
          <Diff {...diff} />
          {status === "accepted" && (
            <div class="buttons">
              <button type="button" onClick={onLand}>
                <GitMerge />
                Land
              </button>
            </div>
          )}
        </div>
      )}
    </details>
  );
}

import { ChevronRight, GitBranch, GitMerge } from "lucide-preact";
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { ErrorView, LandingView, Work } from "../../../runs/index.ts";
import { call } from "../lib/api.ts";
import { count, facts } from "../lib/format.ts";
import { type ActionSpec, usePinned, useQuery } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { sessionSignal } from "../lib/session-state.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Diff } from "../parts/diff.tsx";
import { Empty, Loaded, Outdated, Problem } from "../parts/states.tsx";
import { plain } from "../parts/text.tsx";

const TONES = {
  unaccepted: "pending",
  accepted: "waiting",
  landed: "completed",
  skipped: "skipped",
  in_place: "completed",
};

type How = "skip" | "force";

const WORDS = {
  land: {
    title: "Land",
    label: "Land it",
    text: "Work that conflicts, or that fails its gate's command once merged, is left as it is.",
  },
  force: {
    title: "Force",
    label: "Force it",
    text: "Conflicts are written into the files with markers, and no check is run.",
  },
  skip: { title: "Skip", label: "Skip it", text: "The run goes on without this work." },
};

/** The error of each unit's last failed landing, by run and unit. */
const refusals = sessionSignal<Record<string, ErrorView | undefined>>("landings", {});

/** Shows the work that units did in worktrees, and then the changes in the run's own folder. */
export function Changes({ run: { head, cursor } }: { run: LiveRun }): JSX.Element {
  const [asked, setAsked] = useState<{ unit?: string; shown: string[]; how?: How }>();
  // Landing writes no event, whether it is done here or in a terminal, so this query polls.
  const query = useQuery("work", { run: head.id }, { version: `${cursor} ${asked === undefined}`, everyMs: 2000 });
  const due = query.data?.filter(({ status }) => status === "accepted") ?? [];
  /** The digest of each unit's work as the page shows it. */
  const shown = useRef(new Map<string, string>()).current;
  const ask = (works: Work[], unit?: string, how?: How): void =>
    setAsked({ unit, how, shown: works.map((work) => shown.get(work.unit) ?? work.digest) });
  const words = WORDS[asked?.how ?? "land"];
  const run: ActionSpec["run"] = async () => {
    const landings = (await call("land", { run: head.id, shown: [], ...asked })).filter(({ already }) => !already);
    refusals.value = {
      ...refusals.value,
      ...Object.fromEntries(landings.map(({ unit, error }) => [`${head.id} ${unit}`, error])),
    };
    return outcomeOf(landings);
  };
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
      <Loaded query={query}>
        {(works) =>
          works.length === 0 ? (
            <Empty icon={GitBranch} title="No file has changed yet" />
          ) : (
            works.map((work) => (
              <Change
                key={work.unit}
                work={work}
                refusal={work.status === "accepted" ? refusals.value[`${head.id} ${work.unit}`] : undefined}
                isOnly={works.length === 1}
                onShown={(digest) => shown.set(work.unit, digest)}
                onLand={(how) => ask([work], work.unit, how)}
              />
            ))
          )
        }
      </Loaded>
      {asked && (
        <Dialog
          title={`${words.title} ${asked.unit ?? `the work of ${count(asked.shown.length, "unit")}`}?`}
          onClose={() => setAsked(undefined)}
          action={{ label: words.label, failure: "Nothing was landed", isDanger: asked.how !== undefined, run }}
        >
          <p>
            {asked.how !== "skip" && (
              <>
                It is merged into <code>{head.folder}</code>.{" "}
              </>
            )}
            {words.text}
          </p>
        </Dialog>
      )}
    </>
  );
}

function outcomeOf(landings: LandingView[]): Awaited<ReturnType<ActionSpec["run"]>> {
  const lines = landings.map(({ unit, status, error, conflicts = [] }) =>
    facts(`${unit}: ${error ? "not landed" : status}`, conflicts.length > 0 && `conflicts in ${conflicts.join(", ")}`),
  );
  const failed = landings.filter(({ error }) => error);
  const [first] = failed;
  if (first?.error)
    return {
      title: `The work of ${count(failed.length, "unit")} did not land`,
      lines,
      error: { ...first.error, hint: undefined },
    };
  const verb = landings.every(({ status }) => status === "skipped") ? "skipped" : "landed";
  return { title: `You ${verb} the work of ${count(landings.length, "unit")}`, lines };
}

interface ChangeProps {
  work: Work;
  refusal: ErrorView | undefined;
  isOnly: boolean;
  onShown(digest: string): void;
  onLand(how?: How): void;
}

function Change({ work, refusal, isOnly, onShown, onLand }: ChangeProps): JSX.Element {
  const { unit, item, status } = work;
  const [isOpen, setOpen] = useState(isOnly);
  const [{ diff, digest }, refresh] = usePinned(work, work.digest, isOpen);
  onShown(digest);
  return (
    <section class="card section" aria-label={unit}>
      <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary data-row>
          <h3>{status === "in_place" ? "The run's folder" : plain(item ?? unit)}</h3>
          {item !== undefined && <span class="soft">{unit}</span>}
          <span class={`pill ${TONES[status]}`}>{status.replace("_", " ")}</span>
          <span class="soft grow">{count(diff.files.length, "file")}</span>
          <ChevronRight class="chevron" />
        </summary>
        {isOpen && (
          <div class="child stack">
            <Outdated refresh={refresh} />
            <Diff {...diff} />
          </div>
        )}
      </details>
      {status === "accepted" && (isOpen || refusal) && (
        <div class="child stack">
          <Problem error={refusal && { ...refusal, hint: undefined }} />
          <div class="buttons">
            <button type="button" onClick={() => onLand()}>
              <GitMerge />
              Land
            </button>
            <button type="button" onClick={() => onLand("skip")}>
              Skip
            </button>
            <button type="button" onClick={() => onLand("force")}>
              Force
            </button>
          </div>
        </div>
      )}
    </section>
  );
}

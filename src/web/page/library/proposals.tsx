import { FileDiff } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, type Input, type Output } from "../lib/api.ts";
import { ago } from "../lib/format.ts";
import { useAction, useQuery, useTitle } from "../lib/hooks.ts";
import { linkHere, route } from "../lib/route.ts";
import { Empty, Loaded, Problem } from "../parts/states.tsx";
import { Command, Diff, plain } from "../parts/text.tsx";

type Status = Output<"decide">["status"];

const TONES: Record<Status, string> = {
  pending: "waiting",
  accepted: "completed",
  rejected: "canceled",
  reverted: "canceled",
};
const DECISIONS: Record<Status, Input<"decide">["decision"][]> = {
  pending: ["accept", "reject"],
  accepted: ["revert"],
  rejected: ["accept"],
  reverted: ["accept"],
};
const LABELS = { accept: "Accept", reject: "Reject", revert: "Revert" };

export function Proposals(): JSX.Element {
  const [decided, setDecided] = useState(0);
  const query = useQuery("proposals", {}, { version: decided, everyMs: 5000 });
  const first = query.data?.find(({ status }) => status === "pending") ?? query.data?.[0];
  const chosen = route.value.params.id ?? first?.id;
  useTitle("Proposals");
  return (
    <div class="stack">
      <h1>Proposals</h1>
      <Loaded query={query}>
        {(proposals) =>
          chosen === undefined ? (
            <Empty icon={FileDiff} title="No proposals">
              <p>
                Feedback on a skill or a workflow becomes a proposed edit, which changes no file until you accept it.
              </p>
              <Command text="pawl improve" />
            </Empty>
          ) : (
            <div class="split">
              <div class="card entries">
                {proposals.map(({ id, ref, status, summary }) => (
                  <a key={id} href={linkHere({ id })} aria-current={id === chosen} data-row>
                    <strong>{ref}</strong>
                    <span class={`pill ${TONES[status]}`}>{status}</span>
                    <p>{plain(summary)}</p>
                  </a>
                ))}
              </div>
              <Proposal key={chosen} id={chosen} version={decided} onDecided={() => setDecided(decided + 1)} />
            </div>
          )
        }
      </Loaded>
    </div>
  );
}

function Proposal({ id, version, onDecided }: { id: string; version: number; onDecided(): void }): JSX.Element {
  const action = useAction();
  const decide = async (decision: Input<"decide">["decision"]): Promise<void> => {
    // It stays in view, so that a second click cannot fall on the next one.
    location.replace(linkHere({ id }));
    await call("decide", { id, decision });
    onDecided();
  };
  return (
    <article class="card stack">
      <Loaded query={useQuery("proposal", { id }, { version })}>
        {({ ref, status, summary, diff, createdAt }) => (
          <>
            <header class="bar">
              <h2>{ref}</h2>
              <span class="soft grow">{ago(createdAt, Date.now())}</span>
              <div class="buttons">
                {DECISIONS[status].map((decision) => (
                  <button
                    key={decision}
                    type="button"
                    class={decision === "accept" ? "primary" : undefined}
                    // The opposite decision takes this button's place, where the rest of a double click would fall.
                    onClick={({ detail: clicks }) => clicks < 2 && action.run(() => decide(decision))}
                  >
                    {LABELS[decision]}
                  </button>
                ))}
              </div>
            </header>
            <p>{plain(summary)}</p>
            <Problem error={action.error} />
            <Diff text={diff} cut={0} />
          </>
        )}
      </Loaded>
    </article>
  );
}

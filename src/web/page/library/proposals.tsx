import { FileDiff } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { call, type Input, type Output } from "../lib/api.ts";
import { ago } from "../lib/format.ts";
import { useAction, useQuery, useTitle } from "../lib/hooks.ts";
import { linkHere, replace, route } from "../lib/route.ts";
import { Patch } from "../parts/diff.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Command, plain } from "../parts/text.tsx";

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
  // The shown proposal goes into the address, so that it stays when a newer one arrives or another is decided
  // elsewhere.
  useLayoutEffect(() => void (chosen && !route.value.params.id && replace(linkHere({ id: chosen }))), [chosen]);
  const status = query.data?.find(({ id }) => id === chosen)?.status;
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
              <Proposal
                key={chosen}
                id={chosen}
                version={`${decided} ${status}`}
                onDecided={() => setDecided(decided + 1)}
              />
            </div>
          )
        }
      </Loaded>
    </div>
  );
}

function Proposal({ id, version, onDecided }: { id: string; version: string; onDecided(): void }): JSX.Element {
  const action = useAction();
  const decide = (decision: Input<"decide">["decision"], ref: string): unknown =>
    action.isBusy ||
    action.run({
      failure: `The proposal for ${ref} was not ${decision}ed`,
      async run() {
        const { status } = await call("decide", { id, decision }).finally(onDecided);
        return { title: `You ${status} the proposal for ${ref}` };
      },
    });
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
                    // The second click of a double click is ignored, since it would land on the opposite decision's
                    // button.
                    onClick={({ detail: clicks }) => clicks < 2 && decide(decision, ref)}
                  >
                    {LABELS[decision]}
                  </button>
                ))}
              </div>
            </header>
            <p>{plain(summary)}</p>
            <Patch {...diff} />
          </>
        )}
      </Loaded>
    </article>
  );
}

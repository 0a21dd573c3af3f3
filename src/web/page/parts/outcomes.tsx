import { CircleCheck, TriangleAlert, X } from "lucide-preact";
import type { JSX } from "preact";
import { shortMoment } from "../lib/format.ts";
import { currentPage, outcomes } from "../lib/session-state.ts";
import { Hint, Notice } from "./states.tsx";
import { Prose, Text } from "./text.tsx";

/** Shows the outcomes of the actions that were taken on this page, newest first. */
export function Outcomes(): JSX.Element | null {
  const own = outcomes.value.filter(({ page }) => page === currentPage()).reverse();
  const dismiss = (id: number): void => {
    outcomes.value = outcomes.value.filter((each) => each.id !== id);
  };
  return (
    <section class="outcomes" aria-label="What has happened" aria-live="polite">
      {own.map(({ id, at, title, lines = [], error }) => (
        <Notice key={id} icon={error ? TriangleAlert : CircleCheck} title={title} tone={error ? "failed" : "completed"}>
          {error && <Prose text={error.message} />}
          {error?.hint && <Hint text={error.hint} />}
          {lines.length > 0 && <Text text={lines.join("\n")} />}
          <span class="corner">
            <time class="soft">{shortMoment(at)}</time>
            <button type="button" class="icon" aria-label="Dismiss" title="Dismiss" onClick={() => dismiss(id)}>
              <X />
            </button>
          </span>
        </Notice>
      ))}
    </section>
  );
}

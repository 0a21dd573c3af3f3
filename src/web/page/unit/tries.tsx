import { ChevronRight } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { AttemptView, StepStatus, TryDetail, UnitDetail, VerdictView } from "../../../runs/index.ts";
import { duration, facts, moment, spend } from "../lib/format.ts";
import { useNow } from "../lib/hooks.ts";
import { link } from "../lib/route.ts";
import { StatusIcon } from "../parts/status.tsx";
import { Text } from "../parts/text.tsx";
import { UnitDiff } from "./diff.tsx";

const CHECKERS = { schema: "The schema", command: "The gate's command", judge: "The judge", person: "A person" };
const CRITERIA = { until: "Repeats until", command: CHECKERS.command, judge: "The judge's rubric" };
const PAUSES: Partial<Record<AttemptView["kind"], string>> = {
  backoff: "Pause before the retry",
  limit: "Waiting for the engine",
};
const ICONS: Partial<Record<AttemptView["status"], StepStatus>> = { rejected: "failed", void: "canceled" };

function sentenceOf({ by, passed, isVoid }: VerdictView): string {
  if (isVoid) return "A person's approval is void, because files had changed";
  if (by === "until") return passed ? "The loop had reached its end" : "The loop needed this round";
  return `${CHECKERS[by]} ${passed ? "accepted" : "rejected"} it`;
}

/** Shows each try with its prompts and its result, and then the criteria of the checks. */
export function Tries({
  run,
  detail: { unit, status, tries, criteria },
}: {
  run: string;
  detail: UnitDetail;
}): JSX.Element {
  return (
    <>
      {tries.map((each, index) => (
        <section key={each.name} class="try stack" aria-label={`Try ${index + 1}`}>
          <h3>
            Try {index + 1} <code class="faint">{each.name}</code>
          </h3>
          {each.isReused && <p class="soft">Its result was reused from an earlier run, which has its prompt.</p>}
          {each.child && <a href={link(["runs", each.child])}>Open this try's child run</a>}
          <Verdicts verdicts={each.verdicts} />
          <Prompts prompts={each.prompts} to="unit" title="Prompt" />
          {each.questions?.map(({ question, answer }, at) => (
            <Part key={at} title="Question and answer">
              {() => (
                <>
                  <Text text={question} />
                  {answer && <Text {...answer} />}
                </>
              )}
            </Part>
          ))}
          {each.result && (
            <Part title="Result">{() => <Text {...(each.result as Required<TryDetail>["result"])} />}</Part>
          )}
          {each.hasDiff && (
            <Part title="Diff">{() => <UnitDiff run={run} unit={unit} try={each.name} status={status} />}</Part>
          )}
          <Prompts prompts={each.prompts} to="judge" title="The judge's prompt" />
          <Attempts attempts={each.attempts} />
        </section>
      ))}
      {criteria.map(({ by, ...excerpt }) => (
        <section key={by} class="criterion">
          <h3 class="soft">{CRITERIA[by]}</h3>
          <Text {...excerpt} />
        </section>
      ))}
    </>
  );
}

function Part({ title, children }: { title: string; children(): ComponentChildren }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="part" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight class="chevron" />
        {title}
      </summary>
      {isOpen && <div class="stack">{children()}</div>}
    </details>
  );
}

function Prompts({
  prompts,
  to,
  title,
}: Pick<TryDetail, "prompts"> & { to: string; title: string }): JSX.Element | null {
  const own = prompts.filter((prompt) => prompt.to === to);
  return own.length > 0 ? (
    <Part title={title}>{() => own.map((prompt, index) => <Text key={index} {...prompt} />)}</Part>
  ) : null;
}

function Verdicts({ verdicts }: Pick<TryDetail, "verdicts">): JSX.Element {
  return (
    <ol class="history">
      {verdicts.map((verdict, index) => (
        <li key={index} title={moment(verdict.at)}>
          <StatusIcon
            status={verdict.isVoid ? "canceled" : verdict.passed || verdict.by === "until" ? "completed" : "failed"}
          />
          <strong>{sentenceOf(verdict)}</strong>
          {verdict.feedback && <Text text={verdict.feedback} />}
        </li>
      ))}
    </ol>
  );
}

function Attempts({ attempts }: Pick<TryDetail, "attempts">): JSX.Element {
  const now = useNow();
  return (
    <ol class="history attempts">
      {attempts.map(({ name, kind, attempt = 1, status, start, end, usage, error }, index) => (
        <li key={index}>
          <StatusIcon status={PAUSES[kind] ? "waiting" : (ICONS[status] ?? (status as StepStatus))} />
          <span>{PAUSES[kind] ?? name}</span>
          <span class="soft" title={moment(start)}>
            {facts(
              attempt > 1 && `attempt ${attempt}`,
              (status === "interrupted" || status in ICONS) && status,
              duration((end ?? now) - start),
              spend(usage),
            )}
          </span>
          {error && <Text text={[error.message, error.tail].filter(Boolean).join("\n\n")} />}
        </li>
      ))}
    </ol>
  );
}

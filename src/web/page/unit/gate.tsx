import type { JSX } from "preact";
import type { UnitDetail, VerdictView } from "../../../app/index.ts";
import { moment } from "../lib/format.ts";
import { StatusIcon } from "../parts/status.tsx";
import { Text } from "../parts/text.tsx";

const CHECKERS = { schema: "The schema", command: "The gate's command", judge: "The judge", person: "A person" };
const CRITERIA = { until: "Repeats until", command: CHECKERS.command, judge: "The judge's rubric" };

function sentenceOf({ by, passed }: VerdictView): string {
  if (by === "until") return passed ? "The loop had reached its end" : "The loop needed this round";
  return `${CHECKERS[by]} ${passed ? "accepted" : "rejected"} it`;
}

/** Each verdict, and then what they went by. */
export function Gate({ verdicts, criteria }: Pick<UnitDetail, "verdicts" | "criteria">): JSX.Element {
  return (
    <>
      <ol class="history">
        {verdicts.map((verdict, index) => (
          <li key={index}>
            <StatusIcon status={verdict.passed || verdict.by === "until" ? "completed" : "failed"} />
            <strong>{sentenceOf(verdict)}</strong>
            <span class="soft" title={moment(verdict.at)}>
              try {verdict.try}
            </span>
            {verdict.feedback && <Text text={verdict.feedback} />}
          </li>
        ))}
      </ol>
      {criteria.map(({ by, ...excerpt }) => (
        <section key={by} class="criterion">
          <h3 class="soft">{CRITERIA[by]}</h3>
          <Text {...excerpt} />
        </section>
      ))}
    </>
  );
}

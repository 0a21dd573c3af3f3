// Posts the confirmed findings as one review, or rewrites the one that this commit already has.
import { code, plain, prose } from "../../base/markdown.ts";
import { costLine } from "../support/cost.ts";
import { api } from "../support/github.ts";
import type { Finding, ReviewStart } from "../support/outputs.ts";
import { markerOf, ownReview } from "../support/reviews.ts";
import { step } from "../support/step.ts";

const SEVERITIES = ["blocker", "major", "minor"];
/** GitHub refuses a body of over 65,536 characters. */
const ROOM_FOR_FINDINGS = 60_000;

interface Verification {
  confirmed: boolean;
  severity: string;
  title: string;
  explanation: string;
}

function sectionOf(
  { repository, change }: ReviewStart,
  { path, line, severity, title, explanation }: Finding & Verification,
): string {
  const file = path
    .split("/")
    .filter((part) => part !== "..")
    .map((part) => encodeURIComponent(part).replaceAll("(", "%28").replaceAll(")", "%29"))
    .join("/");
  const link = `[${code(`${path}:${line}`)}](${repository.url}/blob/${change.head}/${file}#L${line})`;
  return `### ${plain(title)}\n\n${plain(severity)} · ${link}\n\n${prose(explanation)}`;
}

function bodyOf(started: ReviewStart, checked: (Finding & Verification)[]): string {
  const findings = checked.filter(({ confirmed }) => confirmed);
  findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  let room = ROOM_FOR_FINDINGS;
  const sections = findings
    .map((each) => sectionOf(started, each))
    .filter(({ length }) => {
      room -= length;
      return room >= 0;
    });
  const tally =
    checked.length === 0
      ? "reported no defect"
      : `reported ${checked.length}, of which a second check confirmed ${findings.length}`;
  return [
    markerOf(started.change.head),
    `Models looked for defects in ${started.change.head}, and ${tally}.`,
    ...sections,
    ...(sections.length < findings.length
      ? [`${findings.length - sections.length} more did not fit in this review.`]
      : []),
    "---",
    costLine(),
  ].join("\n\n");
}

step(({ outputOf }): string => {
  const started = outputOf<ReviewStart>("pr");
  if (started.review !== null) return started.review;
  const { repository, change } = started;
  const verifications = outputOf<Verification[]>("verify");
  const body = bodyOf(
    started,
    outputOf<Finding[]>("findings").map((finding, index) => ({
      ...(verifications[index] as Verification),
      ...finding,
    })),
  );
  const reviews = `repos/${repository.name}/pulls/${change.number}/reviews`;
  const existing = ownReview(repository, change.number, change.head);
  const posted = existing
    ? api<{ html_url: string }>("update the review", repository, "PUT", `${reviews}/${existing.databaseId}`, { body })
    : api<{ html_url: string }>("post the review", repository, "POST", reviews, {
        commit_id: change.head,
        event: "COMMENT",
        body,
      });
  return posted.html_url;
});

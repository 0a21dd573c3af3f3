// Groups the reviewers' findings by line, so that each line is checked and reported once.
import { type Finding, REVIEWED_FOLDER } from "../support/outputs.ts";
import { step } from "../support/step.ts";

type Report = { findings: { path: string; line: number; problem: string }[] };

step(({ outputOf }): Finding[] => {
  const byLine = new Map<string, Finding>();
  const reports = outputOf<Report[] | null>("review") ?? [];
  for (const { path: given, line, problem } of reports.flatMap(({ findings }) => findings)) {
    // A reviewer may give the path at which it read the file.
    const path = given.split(`${REVIEWED_FOLDER}/`).at(-1) as string;
    const place = `${path}:${line}`;
    byLine.set(place, { path, line, reports: [...(byLine.get(place)?.reports ?? []), problem] });
  }
  return [...byLine.values()];
});

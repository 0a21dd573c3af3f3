// Puts together what several reviewers have said of one line, so that it is checked and reported once.
import type { Suspect } from "../support/outputs.ts";
import { step } from "../support/step.ts";

type Report = { findings: { path: string; line: number; problem: string }[] };

step(({ outputOf }): Suspect[] => {
  const suspects = new Map<string, Suspect>();
  for (const { path, line, problem } of (outputOf<Report[] | null>("review") ?? []).flatMap(
    ({ findings }) => findings,
  )) {
    const place = `${path}:${line}`;
    suspects.set(place, { path, line, reports: [...(suspects.get(place)?.reports ?? []), problem] });
  }
  return [...suspects.values()];
});

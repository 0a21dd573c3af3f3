import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { DiffView, StepStatus } from "../../../runs/index.ts";
import { usePinned, useQuery } from "../lib/hooks.ts";
import { Diff } from "../parts/diff.tsx";
import { Loaded, Outdated } from "../parts/states.tsx";

/** What a unit has changed, or one of its tries. */
export function UnitDiff({
  status,
  ...input
}: {
  run: string;
  unit: string;
  try?: string;
  status: StepStatus;
}): JSX.Element {
  const query = useQuery("diff", input, { version: status, everyMs: status === "running" ? 3000 : undefined });
  return <Loaded query={query}>{(diff) => <Pinned latest={diff} />}</Loaded>;
}

function Pinned({ latest }: { latest: DiffView }): JSX.Element {
  // An empty diff has nothing that could be being read.
  const isEmpty = useRef(true);
  const [diff, refresh] = usePinned(latest, JSON.stringify(latest), !isEmpty.current);
  isEmpty.current = diff.files.length === 0;
  return (
    <>
      <Outdated refresh={refresh} />
      <Diff {...diff} />
    </>
  );
}

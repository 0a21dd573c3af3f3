import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { DiffView, StepStatus } from "../../../runs/index.ts";
import { usePinned, useQuery } from "../lib/hooks.ts";
import { Diff } from "../parts/diff.tsx";
import { Loaded, Outdated } from "../parts/states.tsx";

/** Shows what a unit, or one of its tries, has changed. */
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
  // An empty diff is not pinned, since nobody can be reading it.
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

import { Bot, CirclePause, Radio, Server } from "lucide-preact";
import type { JSX } from "preact";
import type { RunHead } from "../../../runs/index.ts";
import { count } from "../lib/format.ts";
import { Notice, Problem } from "../parts/states.tsx";
import { Command } from "../parts/text.tsx";
import { Questions } from "./questions.tsx";

/** Shows why a run is not making progress, and what would continue it. */
export function Needs({ head }: { head: RunHead }): JSX.Element {
  const { id, status, error, briefs, signals, unserved, isCode, queue } = head;
  return (
    <>
      {status !== "canceled" && <Problem error={error} tone={status} />}
      <Questions head={head} />
      {signals.length > 0 && (
        <Notice icon={Radio} title={`Waiting for the signal ${signals.join(", ")}`} tone="waiting" />
      )}
      {briefs.count > 0 && (
        <Notice
          icon={Bot}
          title={`${count(briefs.count, "unit")} ready for the agent that drives this run`}
          tone="waiting"
        >
          <Command text={`pawl brief ${id}`} />
        </Notice>
      )}
      {unserved !== undefined && (
        <Notice icon={Server} title={`No worker serves the queue ${unserved}`} tone="waiting">
          {isCode && (
            <p>
              Only a process that has this workflow's code can drive it. Start its program, or give its module to a
              worker.
            </p>
          )}
          <Command text={`pawl worker ${isCode ? "<module> " : ""}--queue`} words={[unserved]} />
        </Notice>
      )}
      {status === "interrupted" && queue === undefined && (
        <Notice icon={CirclePause} title="The process that drove this run is gone" tone="waiting">
          <p>Resume it to go on. What has finished is kept, and units that are still at work are adopted.</p>
        </Notice>
      )}
    </>
  );
}

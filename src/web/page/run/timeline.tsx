import { Hourglass } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Bar, Timeline as Times } from "../../../runs/index.ts";
import { count, duration, facts } from "../lib/format.ts";
import { useNow, useQuery } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { selectedUnit, unitLink } from "../lib/route.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { StatusIcon } from "../parts/status.tsx";
import { isWork, scaleOf } from "./scale.ts";

const KINDS: Record<Bar["kind"], string> = {
  work: "work",
  gate: "gate",
  child: "child run",
  person: "waiting for a person",
  driver: "waiting for the driver",
  signal: "waiting for a signal",
  sleep: "sleep",
  backoff: "waiting to retry",
  limit: "rate limit",
};

function classOf({ kind, ending }: Bar): string {
  if (ending) return ending;
  if (kind === "gate") return kind;
  return isWork(kind) ? "work" : "wait";
}

export function Timeline({ run }: { run: LiveRun }): JSX.Element {
  return (
    <Loaded query={useQuery("timeline", { run: run.head.id }, { version: run.cursor })}>
      {(times) =>
        times.rows.length > 0 ? <Chart run={run} times={times} /> : <Empty icon={Hourglass} title="No step has begun" />
      }
    </Loaded>
  );
}

function Chart({ run, times }: { run: LiveRun; times: Times }): JSX.Element {
  const { id } = run.head;
  const [mayFold, setMayFold] = useState(true);
  const now = useNow(times.end === undefined);
  const { start, end = now, rows, stops, leftOut } = times;
  const { at, folds } = scaleOf(times, end, mayFold);
  const box = (span: { start: number; end?: number }): JSX.CSSProperties => ({
    left: `${100 * at(span.start)}%`,
    width: `${100 * (at(span.end ?? end) - at(span.start))}%`,
  });
  const timeAt = (share: number): number => {
    let [low, high] = [start, end];
    while (high - low > 1) {
      const middle = (low + high) / 2;
      [low, high] = at(middle) < share ? [middle, high] : [low, middle];
    }
    return high;
  };
  const path = rows.filter(({ isCritical }) => isCritical);
  return (
    <>
      <div class="bar">
        <p class="grow path">
          <span class="soft">Critical path</span>{" "}
          {path.length > 8 ? count(path.length, "step") : path.map(({ step }) => step).join(" → ")}
        </p>
        {(folds.length > 0 || !mayFold) && (
          <label class="inline">
            <input type="checkbox" checked={mayFold} onChange={() => setMayFold(!mayFold)} />
            Shorten long waits
          </label>
        )}
      </div>
      <div class="card timeline">
        <div class="axis">
          {[0, 0.25, 0.5, 0.75, 1].map((share) => (
            <span key={share} style={{ left: `${100 * share}%` }}>
              {share === 0 ? "0" : duration(timeAt(share) - start)}
            </span>
          ))}
        </div>
        <div class="bands">
          {folds.map((fold) => (
            <i key={fold.start} class="fold" style={box(fold)} />
          ))}
          {stops.map((stop) => (
            <i key={stop.start} style={box(stop)}>
              stopped
            </i>
          ))}
        </div>
        {rows.map((row) => (
          <div key={row.step} class={row.isCritical ? "line critical" : "line"}>
            <a href={unitLink(id, row.step)} aria-current={selectedUnit(id) === row.step} data-row>
              <StatusIcon
                status={run.steps.get(row.step)?.status ?? "completed"}
                failures={run.steps.get(row.step)?.items?.failed}
              />
              <strong>{row.step}</strong>
              <span>{duration(row.ms ?? end - row.start - (run.steps.get(row.step)?.stoppedMs ?? 0))}</span>
            </a>
            <div class={row.tracks.length > 2 ? "tracks many" : "tracks"}>
              {row.tracks.map((bars, track) => (
                <div key={track}>
                  {bars.map((bar, index) => (
                    <a
                      key={index}
                      class={classOf(bar)}
                      style={box(bar)}
                      href={unitLink(id, bar.unit)}
                      tabIndex={-1}
                      title={facts(
                        bar.item ?? bar.unit,
                        bar.count !== undefined && bar.count > 1 && `and ${bar.count - 1} more`,
                        KINDS[bar.kind],
                        bar.ending,
                        duration((bar.end ?? end) - bar.start),
                      )}
                    >
                      {row.tracks.length <= 2 && !isWork(bar.kind) && <span>{KINDS[bar.kind]}</span>}
                    </a>
                  ))}
                </div>
              ))}
            </div>
          </div>
        ))}
        <footer class="legend">
          {Object.entries({
            critical: "on the critical path",
            work: "other work",
            gate: "gate",
            wait: "wait",
            failed: "failed",
            interrupted: "interrupted",
          }).map(([kind, title]) => (
            <span key={kind}>
              <i class={kind} />
              {title}
            </span>
          ))}
          {leftOut > 0 && <output>Not shown: {count(leftOut, "earlier step")}</output>}
        </footer>
      </div>
    </>
  );
}

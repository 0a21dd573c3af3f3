import {
  Bot,
  CornerDownLeft,
  GitFork,
  Hand,
  type LucideIcon,
  Radio,
  SquareTerminal,
  Timer,
  Workflow,
} from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { StepCard, StepOutline } from "../../../runs/index.ts";
import { duration, facts, isGoing, number, spend } from "../lib/format.ts";
import { useNow, useWidth } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { selectedUnit, unitLink } from "../lib/route.ts";
import { StatusIcon } from "../parts/status.tsx";
import { plain } from "../parts/text.tsx";
import { NODE, place, wrap } from "./layout.ts";

/** A graph shrinks to fit until it reaches this zoom. After that it wraps, or scrolls if it runs downwards. */
const MIN_ZOOM = 0.78;
/** This margin beside each line holds the arrow that shows that the graph continues. */
const LINE_MARGIN = 24;
const NARROW = 520;
const KINDS: Record<StepOutline["kind"], LucideIcon> = {
  command: SquareTerminal,
  prompt: Bot,
  child: Workflow,
  route: GitFork,
  sleep: Timer,
  signal: Radio,
  ask: Hand,
};

function progress({ done, total }: NonNullable<StepCard["items"]>): string {
  if (total === undefined) return `${number(done)} done`;
  return total < 1000 ? `${done}/${total}` : `${Math.floor((100 * done) / total)}%`;
}

/** Describes a step's state in one line. */
export function stepFacts(
  { status, start, end, items, reused, usage, waitingFor, round, stoppedMs = 0, ...step }: StepCard,
  now: number,
): string {
  if (start === undefined || status === "pending") return status;
  const left = waitingFor?.until && duration(Date.parse(waitingFor.until) - now);
  if (status === "waiting" && left) return `${waitingFor.rateLimit ? "rate limit, " : ""}${left} left`;
  return facts(
    reused && "reused",
    items && progress(items),
    Boolean(items?.failed) && `${number(items?.failed ?? 0)} failed`,
    round !== undefined && `round ${round}`,
    step.try !== undefined && !items && `try ${step.try}`,
    end !== undefined || isGoing(status) ? duration((end ?? now) - start - stoppedMs) : status,
    spend(usage).split(" · ").at(-1),
  );
}

export function Graph({ run: { head, steps }, outline }: { run: LiveRun; outline: StepOutline[] }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const room = useWidth(frame);
  const isDown = room > 0 && room < NARROW;
  // The run of a queued item has only one of its plan's steps.
  const shown = useMemo(
    () =>
      outline
        .filter(({ id }) => steps.has(id))
        .map((step) => ({ ...step, after: step.after.filter((id) => steps.has(id)) })),
    [outline],
  );
  const whole = useMemo(() => place(shown, isDown), [shown, isDown]);
  const longest = isDown || room === 0 ? Number.MAX_SAFE_INTEGER : room / MIN_ZOOM - 2 * LINE_MARGIN;
  const { width, height, centres, lines } = useMemo(() => wrap(whole, longest), [whole, longest]);
  const zoom = Math.max(MIN_ZOOM, Math.min(1, (room - 1) / (width + (isDown ? 0 : 2 * LINE_MARGIN))));
  const now = useNow(isGoing(head.status));
  const selected = selectedUnit(head.id)?.replace(/[#[].*/, "");
  const current = shown.find(({ id }) => !["completed", "skipped"].includes(steps.get(id)?.status ?? ""))?.id;
  const reveal = (): void => {
    const centre = centres.get(selected ?? current ?? "");
    const box = frame.current;
    if (centre) box?.scrollTo(centre.x * zoom - room / 2, centre.y * zoom - box.clientHeight / 2);
  };
  useEffect(reveal, [room]);
  // The graph scrolls to follow the run, unless someone is reading it.
  useEffect(() => void (frame.current?.matches(":hover, :focus-within") || reveal()), [current]);
  return (
    <div ref={frame} class="card graph">
      <div style={{ width, height, zoom }}>
        {lines.map(({ from: { x, y }, top, height, edges }, index) => (
          <div key={index} class="line" style={{ top, height }} aria-hidden="true">
            <svg viewBox={`${x} ${y} ${width} ${height}`} aria-hidden="true">
              {edges.map(({ from, to, path }) => (
                <path key={`${from} ${to}`} d={path} class={steps.get(to)?.status} />
              ))}
            </svg>
            {index < lines.length - 1 && <CornerDownLeft />}
          </div>
        ))}
        {shown.map(({ id, kind, detail, marks }) => {
          const step = steps.get(id) as StepCard;
          const [Kind, { items }] = [KINDS[kind], step];
          const { x = 0, y = 0 } = centres.get(id) ?? {};
          const { done = 0, total = 0 } = items ?? {};
          const activity = items ? undefined : step.active.first[0]?.activity;
          return (
            <a
              key={id}
              class={`node ${step.status}`}
              style={{ ...NODE, left: x - NODE.width / 2, top: y - NODE.height / 2 }}
              href={unitLink(head.id, id)}
              aria-current={selected === id}
              title={facts(id, step.error?.message)}
              data-row
            >
              <strong>
                <StatusIcon status={step.status} failures={items?.failed} />
                <span>{id}</span>
              </strong>
              <small>
                <Kind />
                <span>{activity ? plain(activity) : facts(detail ?? kind, ...marks)}</span>
              </small>
              <small class="figures">{stepFacts(step, now)}</small>
              {done < total && <i style={{ width: `${(100 * done) / total}%` }} />}
            </a>
          );
        })}
      </div>
    </div>
  );
}

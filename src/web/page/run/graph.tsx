import { Graph as Dag, layout } from "@dagrejs/dagre";
import { Bot, GitFork, type LucideIcon, Radio, SquareTerminal, Timer, Workflow } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { StepCard, StepOutline } from "../../../app/index.ts";
import { duration, facts, isGoing, spend } from "../lib/format.ts";
import { useNow, useWidth } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { selectedUnit, unitLink } from "../lib/route.ts";
import { StatusIcon } from "../parts/status.tsx";
import { plain } from "../parts/text.tsx";

interface Point {
  x: number;
  y: number;
}

const NODE = { width: 200, height: 76 };
/** A graph is shrunk to fit down to this, and then scrolls. */
const LEAST_ZOOM = 0.72;
const NARROW = 520;
const KINDS: Record<StepOutline["kind"], LucideIcon> = {
  command: SquareTerminal,
  prompt: Bot,
  child: Workflow,
  route: GitFork,
  sleep: Timer,
  signal: Radio,
};

/** How a step stands, in one line. */
export function stepFacts(
  { status, start, end, items, reused, usage, waitingFor, round, ...step }: StepCard,
  now: number,
): string {
  if (start === undefined || status === "pending") return status;
  const left = waitingFor?.until && duration(Date.parse(waitingFor.until) - now);
  if (status === "waiting" && left) return `${waitingFor.rateLimit ? "rate limit, " : ""}${left} left`;
  return facts(
    reused && "reused",
    items && (items.total < 1000 ? `${items.done}/${items.total}` : `${Math.floor((100 * items.done) / items.total)}%`),
    round !== undefined && `round ${round}`,
    step.try !== undefined && !items && `try ${step.try}`,
    end !== undefined || isGoing(status) ? duration((end ?? now) - start) : status,
    spend(usage).split(" · ").at(-1),
  );
}

interface Layout {
  width: number;
  height: number;
  centre(id: string): Point;
  edges: { from: string; to: string; path: string }[];
}

function place(outline: StepOutline[], isDown: boolean): Layout {
  const dag = new Dag().setDefaultEdgeLabel(() => ({}));
  dag.setGraph({ rankdir: isDown ? "TB" : "LR", nodesep: 14, ranksep: 32, marginx: 20, marginy: 20 });
  for (const { id } of outline) dag.setNode(`step ${id}`, { ...NODE });
  for (const { id, after } of outline) for (const from of after) dag.setEdge(`step ${from}`, `step ${id}`);
  layout(dag);
  const centre = (id: string): Point => dag.node(`step ${id}`);
  const side = ({ x, y }: Point, sign: number): Point =>
    isDown ? { x, y: y + (sign * NODE.height) / 2 } : { x: x + (sign * NODE.width) / 2, y };
  const edges = outline.flatMap(({ id: to, after }) =>
    after.map((from) => {
      // An edge that passes other steps has bends which lead it around them.
      const bends: Point[] = dag.edge(`step ${from}`, `step ${to}`).points.slice(2, -2);
      const around = bends.flatMap((bend, index) => (index % 2 ? [] : [side(bend, -1), side(bend, 1)]));
      return { from, to, path: curve([side(centre(from), 1), ...around, side(centre(to), -1)], isDown) };
    }),
  );
  const { width, height } = dag.graph();
  return { width: width as number, height: height as number, centre, edges };
}

function curve(points: Point[], isDown: boolean): string {
  const pieces = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    if (!last) return `M${x},${y}`;
    const [midX, midY] = [(last.x + x) / 2, (last.y + y) / 2];
    return isDown ? `C${last.x},${midY} ${x},${midY} ${x},${y}` : `C${midX},${last.y} ${midX},${y} ${x},${y}`;
  });
  return pieces.join("");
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
  const { width, height, centre, edges } = useMemo(() => place(shown, isDown), [shown, isDown]);
  const zoom = Math.max(LEAST_ZOOM, Math.min(1, (room - 1) / width));
  const now = useNow(isGoing(head.status));
  const selected = selectedUnit(head.id)?.replace(/[#[].*/, "");
  useEffect(() => {
    const first = shown.find(({ id }) =>
      selected ? id === selected : !["completed", "skipped"].includes(steps.get(id)?.status ?? ""),
    );
    if (first) frame.current?.scrollTo({ left: centre(first.id).x * zoom - room / 2 });
  }, [room]);
  return (
    <div ref={frame} class="card graph">
      <div style={{ width, height, zoom }}>
        <svg width={width} height={height} aria-hidden="true">
          {edges.map(({ from, to, path }) => (
            <path key={`${from} ${to}`} d={path} class={steps.get(to)?.status} />
          ))}
        </svg>
        {shown.map(({ id, kind, detail, marks }) => {
          const step = steps.get(id) as StepCard;
          const [Kind, { x, y }, { items }] = [KINDS[kind], centre(id), step];
          const activity = items ? undefined : step.active[0]?.activity;
          return (
            <a
              key={id}
              class={`node ${step.status}`}
              style={{ ...NODE, left: x - NODE.width / 2, top: y - NODE.height / 2 }}
              href={unitLink(head.id, id)}
              aria-current={selected === id}
              title={step.error?.message}
              data-row
            >
              <strong>
                <StatusIcon status={step.status} />
                <span>{id}</span>
              </strong>
              <small>
                <Kind />
                <span>{activity ? plain(activity) : facts(detail ?? kind, ...marks)}</span>
              </small>
              <small class="figures">{stepFacts(step, now)}</small>
              {items && items.done < items.total && <i style={{ width: `${(100 * items.done) / items.total}%` }} />}
            </a>
          );
        })}
      </div>
    </div>
  );
}

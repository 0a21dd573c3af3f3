// This module lays out the steps of a plan. A graph that is too wide is wrapped into lines, as text is.
import { Graph as Dag, layout } from "@dagrejs/dagre";
import type { StepOutline } from "../../../runs/index.ts";

interface Point {
  x: number;
  y: number;
}

interface Edge {
  from: string;
  to: string;
  path: string;
  points: Point[];
}

export interface Layout {
  width: number;
  height: number;
  centres: Map<string, Point>;
  edges: Edge[];
}

/** The part of a layout whose corner is `from`, drawn at `top`. */
interface Line {
  from: Point;
  top: number;
  height: number;
  edges: Edge[];
}

export const NODE = { width: 200, height: 76 };
const GAP = 32;
const MARGIN = GAP / 2;
const COLUMN = NODE.width + GAP;

export function place(outline: StepOutline[], isDown: boolean): Layout {
  const dag = new Dag().setDefaultEdgeLabel(() => ({}));
  dag.setGraph({ rankdir: isDown ? "TB" : "LR", nodesep: 14, ranksep: GAP, marginx: MARGIN, marginy: MARGIN });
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
      const points = [side(centre(from), 1), ...around, side(centre(to), -1)];
      return { from, to, points, path: curve(points, isDown) };
    }),
  );
  const { width = 0, height = 0 } = dag.graph();
  return { width, height, edges, centres: new Map(outline.map(({ id }) => [id, centre(id)])) };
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

/** Wraps a layout between columns, into lines of about equal length that are no wider than `room`. */
export function wrap(whole: Layout, room: number): Omit<Layout, "edges"> & { lines: Line[] } {
  const columns = Math.round(whole.width / COLUMN);
  const count = Math.max(1, Math.ceil(columns / Math.max(1, Math.floor(room / COLUMN))));
  const width = count === 1 ? whole.width : Math.ceil(columns / count) * COLUMN;
  const [centres, lines] = [new Map<string, Point>(), [] as Line[]];
  let top = 0;
  for (let index = 0; index < count; index++) {
    const left = index * width;
    const holds = ({ x }: Point): boolean => x >= left && x < left + width;
    const own = [...whole.centres].filter(([, centre]) => holds(centre));
    const edges = whole.edges.filter(({ points }) => points.some(holds));
    const ys = [
      ...own.flatMap(([, { y }]) => [y - NODE.height / 2, y + NODE.height / 2]),
      ...edges.flatMap(({ points }) => points.filter(holds).map(({ y }) => y)),
    ];
    const from = { x: left, y: Math.min(...ys) - MARGIN };
    const height = Math.max(...ys) + MARGIN - from.y;
    for (const [id, { x, y }] of own) centres.set(id, { x: x - left, y: y - from.y + top });
    lines.push({ from, top, height, edges });
    top += height;
  }
  return { width, height: top, centres, lines };
}

import { formatDuration } from "../../base/duration.ts";
import type { RunView, StepStatus, StepView } from "../../runs/index.ts";
import { count, dim, type Line, type Span, toned } from "../text.ts";
import { askedText } from "./asks.ts";
import { waitText, wholeSeconds } from "./run.ts";
import { inTone, mark } from "./status.ts";

/** A row of the tree. When the screen is too short, the rows with the lowest weight are left out. */
export interface Row {
  line: Line;
  weight: number;
}

export interface TreeOptions {
  now: number;
  columns: number;
  /**
   * The spinner replaces the mark of whatever is running. Only the live view sets it, and that also hides finished
   * children.
   */
  spinner?: string;
}

const WEIGHTS: Record<StepStatus, number> = {
  running: 6,
  waiting: 6,
  blocked: 4,
  failed: 4,
  interrupted: 4,
  canceled: 4,
  pending: 2,
  completed: 1,
  skipped: 0,
};
const UNIT_WEIGHT = 5;
const FAILURE_WEIGHT = 3;
/** How many units, failed items or children are listed under one step. */
const LISTED = 10;
const INDENT = "  ";
const WIDEST_ID = 24;
const SHORTEST_ITEM = 16;

function bar({ total, done, failed }: NonNullable<StepView["items"]>, status: StepStatus, columns: number): Line {
  const width = Math.max(6, Math.min(24, Math.floor(columns / 4)));
  // The widths are rounded so that a bar is full only at the end, and one failure among thousands still shows.
  const filled = total === 0 ? width : Math.floor((done / total) * width);
  const red = failed === 0 ? 0 : Math.max(1, Math.floor((failed / total) * width));
  return [
    inTone(status === "running" ? status : "completed", "━".repeat(Math.max(0, filled - red))),
    toned("red", "━".repeat(red)),
    dim("─".repeat(width - Math.max(filled, red))),
    ` ${done}/${total}`,
    ...(failed > 0 ? [toned("red", ` ${failed} failed`)] : []),
    "  ",
  ];
}

function notes(step: StepView, now: number): string[] {
  const { status, startedAt, endedAt, waitingFor, stoppedMs = 0 } = step;
  const parts: string[] = [];
  // A step may wait for several things, and for some of them while other items run.
  const waits = [...(waitingFor ? [waitText(waitingFor, now)] : []), ...askedText(step.questions, step.briefs)];
  if (status === "waiting") parts.push(...(waits.length > 0 ? waits : ["waiting"]));
  else if (status === "running")
    parts.push(wholeSeconds(now - (startedAt ? Date.parse(startedAt) : now) - stoppedMs), ...waits);
  else if (status !== "completed" && status !== "pending" && !(status === "failed" && step.items?.failed))
    parts.push(status);
  if (step.reused) parts.push("reused");
  else if (startedAt && endedAt && status !== "skipped")
    parts.push(formatDuration(Date.parse(endedAt) - Date.parse(startedAt) - stoppedMs));
  if (step.round) parts.push(`round ${step.round}`);
  if (step.try) parts.push(`try ${step.try}`);
  return parts;
}

function sign(status: StepStatus, { spinner }: TreeOptions): Span {
  return status === "running" && spinner ? inTone(status, spinner) : mark(status);
}

/** Returns rows for the first few entries of a list, and one row that counts the rest. */
function firstFew<T>(list: T[], noun: string, margin: string, rows: (entry: T) => Row[]): Row[] {
  const more = list.length - LISTED;
  const rest = more > 0 ? [{ line: [margin, dim(`… and ${count(more, `more ${noun}`)}`)], weight: 0 }] : [];
  return [...list.slice(0, LISTED).flatMap(rows), ...rest];
}

/** Shortens an item in the middle, because items are often paths that differ at their ends. */
function shortItem(item: string, { columns }: TreeOptions): string {
  const characters = [...item];
  const room = Math.max(SHORTEST_ITEM, Math.floor(columns / 2));
  if (characters.length <= room) return item;
  const head = Math.floor(room / 3);
  return `${characters.slice(0, head).join("")}…${characters.slice(head + 1 - room).join("")}`;
}

function childName({ item, workflow, round, try: number, id }: RunView, options: TreeOptions): Line {
  const facts = [item !== undefined && workflow, round && `round ${round}`, number && `try ${number}`, id];
  return [
    ` ${item === undefined ? workflow : shortItem(item, options)}`,
    dim(` · ${facts.filter(Boolean).join(" · ")}`),
  ];
}

function detailRows(step: StepView, options: TreeOptions, margin: string): Row[] {
  const active = (step.active ?? []).filter(({ item, activity }) => item !== undefined || activity);
  const children = (step.children ?? [])
    .filter(({ status }) => !(options.spinner && status === "completed"))
    .sort((a, b) => WEIGHTS[b.status] - WEIGHTS[a.status]);
  const briefs = (step.briefs ?? []).map(({ unit, item }) => ({ name: unit, item }));
  const asked = [...(step.questions ?? []), ...briefs].filter(({ item }) => item !== undefined);
  // A child that failed has rows of its own.
  const told = new Set(children.filter(({ status }) => status === "failed").map(({ item }) => item));
  const failures = (step.failures ?? []).filter(({ item }) => !told.has(item));
  return [
    ...firstFew(step.denied ?? [], "refusal", margin, (refusal) => [
      { line: [margin, toned("yellow", "denied "), dim(refusal)], weight: FAILURE_WEIGHT },
    ]),
    ...firstFew(step.children?.length ? [] : active, "unit", margin, ({ item, activity = "", heardAt, startedAt }) => {
      const who =
        item === undefined
          ? []
          : [shortItem(item, options), dim(`  ${wholeSeconds(options.now - Date.parse(startedAt))}  `)];
      const heard = heardAt === undefined ? "" : `${wholeSeconds(options.now - Date.parse(heardAt))} ago: `;
      return [{ line: [margin, ...who, dim(heard + activity)], weight: UNIT_WEIGHT }];
    }),
    ...firstFew(asked, "waiting item", margin, ({ name, item }) => [
      { line: [margin, mark("waiting"), ` ${shortItem(item as string, options)}  `, dim(name)], weight: UNIT_WEIGHT },
    ]),
    ...firstFew(failures, "failed item", margin, ({ item, error }) => [
      { line: [margin, mark("failed"), ` ${shortItem(item, options)}  `, dim(error.message)], weight: FAILURE_WEIGHT },
    ]),
    ...firstFew(children, "run", margin, (child) => [
      {
        line: [margin, sign(child.status, options), ...childName(child, options)],
        weight: WEIGHTS[child.status],
      },
      ...treeRows(child, options, `${margin}  `),
    ]),
  ];
}

/** Returns the rows of a run's steps, each with its bar, its units in flight, its failed items and its children. */
export function treeRows(run: RunView, options: TreeOptions, margin = INDENT): Row[] {
  const isRoot = margin === INDENT;
  const idWidth = run.steps.reduce((width, { id }) => Math.max(width, Math.min(WIDEST_ID, id.length)), 0);
  const rows = run.steps.flatMap((step) => {
    const { status, items } = step;
    const id = ` ${step.id.padEnd(idWidth)}  `;
    // The error that stopped the root run is printed below the tree, and items and children show their own.
    const isExplained = (isRoot && step.error?.code === run.error?.code) || step.failures || step.children;
    const reason = status === "failed" && !isExplained && step.error?.message;
    const line = [
      margin,
      sign(status, options),
      status === "pending" || status === "skipped" ? dim(id) : id,
      ...(items ? bar(items, status, options.columns) : []),
      dim([...notes(step, options.now), ...(reason ? [reason] : [])].join(" · ")),
    ];
    // No row is shown without the step that it belongs to.
    const weight = WEIGHTS[status];
    const details = detailRows(step, options, `${margin}  `);
    return [{ line, weight }, ...details.map((row) => ({ ...row, weight: Math.min(row.weight, weight) }))];
  });
  if (!run.stepsLeftOut) return rows;
  return [{ line: [margin, dim(`… ${count(run.stepsLeftOut, "earlier step")} completed`)], weight: 0 }, ...rows];
}

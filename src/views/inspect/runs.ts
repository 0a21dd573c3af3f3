import { PawlError } from "../../base/errors.ts";
import { projectRoot } from "../../project/home.ts";
import type { Session } from "../../runs/session.ts";
import type { RunStatus, RunSummary, RunView } from "../types.ts";
import { listEntry, runsWithStatus, statusOf } from "./summary.ts";
import { Watch } from "./watch.ts";

export interface ListOptions {
  limit: number;
  /** Of every project, and not only this one. */
  all: boolean;
  status?: RunStatus;
  outputs: boolean;
}

/** The run that a prefix names, or else this project's latest. */
export async function find({ kernel, cwd, scope }: Session, prefix: string | undefined): Promise<string> {
  const [run, other] = await (prefix === undefined
    ? runsWithStatus(kernel, { scope, limit: 1 })
    : kernel.find(prefix.toLowerCase(), 2));
  if (!run || prefix === "") {
    const message =
      prefix === undefined ? `There is no run in ${projectRoot(cwd)}` : `No run's id starts with "${prefix}"`;
    throw new PawlError("RUN_NOT_FOUND", message, { hint: "`pawl list --all` shows the runs of every project." });
  }
  if (!other) return run.id;
  throw new PawlError("RUN_AMBIGUOUS", `"${prefix}" starts the id of several runs, such as ${run.id} and ${other.id}`, {
    hint: "Give more of the id.",
  });
}

export async function list(
  { kernel, scope }: Session,
  { limit, all, status, outputs }: ListOptions,
): Promise<RunSummary[]> {
  const found: RunSummary[] = [];
  for (const run of await runsWithStatus(kernel, { scope: all ? undefined : scope, status, limit })) {
    found.push(await listEntry(kernel, run, outputs));
  }
  return found;
}

/** A view with outputs has every step, and one without is abridged. */
export async function view({ kernel }: Session, id: string, outputs: boolean): Promise<RunView> {
  const abridged = outputs ? undefined : { keep: [] };
  return (await new Watch(kernel, id, { outputs, abridged, since: Number.POSITIVE_INFINITY }).refresh()).run;
}

/** Where an output is stored: a run, and the number of one of its events. A skipped step has no such event. */
type Stored = [run: string, seq: number] | undefined;

/** The output of a run, or of a step: `build`, or `deploy/upload` for a step of a child. As JSON, since it may be large. */
export async function outputText(session: Session, id: string, path: string | undefined): Promise<string> {
  const stored = await findOutput(session, id, path);
  return (stored && (await session.kernel.valueText(...stored))) ?? "null";
}

/** The same text in pieces. */
export async function* outputPieces(session: Session, id: string, path: string | undefined): AsyncGenerator<string> {
  const stored = await findOutput(session, id, path);
  if (stored) yield* session.kernel.valuePieces(...stored);
}

export async function outputBytes(session: Session, id: string): Promise<number> {
  const stored = await findOutput(session, id, undefined);
  return stored ? session.kernel.valueBytes(...stored) : 0;
}

async function findOutput(session: Session, id: string, path: string | undefined): Promise<Stored> {
  const { kernel } = session;
  const none = (what: string, status: string): PawlError =>
    new PawlError("NO_OUTPUT", `${what} has no output: it is ${status}`, { hint: `See \`pawl status ${id}\`.` });
  if (path === undefined) {
    const run = await kernel.get(id);
    if (run.status !== "completed") throw none(`Run ${id}`, statusOf(kernel, run));
    // It refuses a run whose record of its end is damaged.
    await kernel.outcome(run, { values: false });
    return [id, run.outcome as number];
  }
  const abridged = { keep: [path, ...path.split("/", 1)] };
  const watch = new Watch(kernel, id, { abridged, since: Number.POSITIVE_INFINITY });
  const { steps, stepsLeftOut } = (await watch.refresh()).run;
  // The name of a step in code may itself hold a slash.
  const [first = "", ...below] = watch.steps.has(path) ? [path] : path.split("/");
  const step = steps.find((each) => each.id === first);
  if (!step) throw unknownStep(id, first, [...watch.steps.keys()], stepsLeftOut);
  if (below.length > 0) {
    const child = step.children?.at(-1);
    if (!child) throw new PawlError("STEP_NOT_FOUND", `Step ${first} of run ${id} has started no child run`);
    if (!step.items) return findOutput(session, child.id, below.join("/"));
    throw new PawlError("STEP_NOT_FOUND", `Step ${first} has a child run for each item`, {
      hint: `Name one by its id: pawl output ${child.id} ${below.join("/")}`,
    });
  }
  const seq = watch.steps.get(first)?.outputSeq;
  if (seq !== undefined) return [id, seq];
  if (step.status === "skipped") return undefined;
  throw none(`Step ${first}`, step.status);
}

export function unknownStep(id: string, step: string, steps: string[], leftOut = 0): PawlError {
  const more = leftOut > 0 ? `, and ${leftOut} earlier ones` : "";
  return new PawlError("STEP_NOT_FOUND", `Run ${id} has no step "${step}"`, {
    hint: `Its steps are: ${steps.join(", ")}${more}.`,
  });
}

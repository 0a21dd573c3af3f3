import { PawlError } from "../../base/errors.ts";
import { projectRoot } from "../../project/home.ts";
import type { RunSource } from "../source.ts";
import type { RunStatus, RunSummary, RunView } from "../types.ts";
import { listEntry, runsWithStatus, statusOf } from "./list.ts";
import { Watch } from "./watch.ts";

export interface ListOptions {
  limit: number;
  /** Lists the runs of every project, rather than only this one. */
  all: boolean;
  status?: RunStatus;
  outputs: boolean;
}

/** Returns the id of the run that a prefix names, or else of this project's latest run. */
export async function find({ kernel, cwd, scope }: RunSource, prefix: string | undefined): Promise<string> {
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
  { kernel, scope }: RunSource,
  { limit, all, status, outputs }: ListOptions,
): Promise<RunSummary[]> {
  const found: RunSummary[] = [];
  for (const run of await runsWithStatus(kernel, { scope: all ? undefined : scope, status, limit })) {
    found.push(await listEntry(kernel, run, outputs));
  }
  return found;
}

/** Returns the view of a run. With outputs it has every step. Without them, a long run in code is abridged. */
export async function view({ kernel }: RunSource, id: string, outputs: boolean): Promise<RunView> {
  return (await new Watch(kernel, id, { outputs, keep: outputs ? "all" : [] }).refresh()).run;
}

/** Where an output is stored: a run, and the sequence number of one of its events. A skipped step has no such event. */
type Stored = [run: string, seq: number] | undefined;

/**
 * Returns the output of a run, or of a step such as `build` or a child's `deploy/upload`. It stays JSON text, since it
 * may be large.
 */
export async function outputText(source: RunSource, id: string, path: string | undefined): Promise<string> {
  const stored = await findOutput(source, id, path);
  return (stored && (await source.kernel.valueText(...stored))) ?? "null";
}

/** Yields the same text as `outputText`, in pieces. */
export async function* outputPieces(source: RunSource, id: string, path: string | undefined): AsyncGenerator<string> {
  const stored = await findOutput(source, id, path);
  if (stored) yield* source.kernel.valuePieces(...stored);
}

export async function outputBytes(source: RunSource, id: string): Promise<number> {
  const stored = await findOutput(source, id, undefined);
  return stored ? source.kernel.valueBytes(...stored) : 0;
}

async function findOutput(source: RunSource, id: string, path: string | undefined): Promise<Stored> {
  const { kernel } = source;
  const none = (what: string, status: string): PawlError =>
    new PawlError("NO_OUTPUT", `${what} has no output: it is ${status}`, { hint: `See \`pawl status ${id}\`.` });
  if (path === undefined) {
    const run = await kernel.get(id);
    if (run.status !== "completed") throw none(`Run ${id}`, await statusOf(kernel, run));
    // This throws if the record of the run's end is damaged.
    await kernel.outcome(run, { values: false });
    return [id, run.outcome as number];
  }
  const watch = new Watch(kernel, id, { keep: [path, ...path.split("/", 1)] });
  const { steps, stepsLeftOut } = (await watch.refresh()).run;
  const known = watch.root.model.state.steps;
  // The name of a step in code may itself hold a slash.
  const [first = "", ...below] = known.has(path) ? [path] : path.split("/");
  const step = steps.find((each) => each.id === first);
  if (!step) throw unknownStep(id, first, [...known.keys()], stepsLeftOut);
  if (below.length > 0) {
    const child = step.children?.at(-1);
    if (!child) throw new PawlError("STEP_NOT_FOUND", `Step ${first} of run ${id} has started no child run`);
    if (!step.items) return findOutput(source, child.id, below.join("/"));
    throw new PawlError("STEP_NOT_FOUND", `Step ${first} has a child run for each item`, {
      hint: `Name one by its id: pawl output ${child.id} ${below.join("/")}`,
    });
  }
  const seq = known.get(first)?.outputSeq;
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

import { relative } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import type { Plan } from "../../plan/plan.ts";
import { Watch } from "../inspect/watch.ts";
import { rehearse } from "../rehearsal/index.ts";
import type { Session, StoredInput } from "../session.ts";
import { configPaths } from "../sources/config.ts";
import { inputFor, type Loaded, load, store } from "../start.ts";
import type { RerunStep } from "../views.ts";
import { demandRepository } from "../worktrees/index.ts";
import { changesSince } from "./folder.ts";
import { checkIdle } from "./idle.ts";

export interface Rerun {
  loaded: Loaded;
  /** What would be reused and what would run. */
  steps(): Promise<RerunStep[]>;
  /** Stores the new run, and returns its id. */
  start(): Promise<string>;
}

/** Freezes today's source with the params and folder of an earlier run. Nothing is stored until `start`. */
export async function planRerun(session: Session, id: string, from: string | undefined): Promise<Rerun> {
  const old = await session.kernel.root(id);
  if (old.workflow !== FLOW) {
    throw new PawlError(
      "USAGE",
      `Run ${old.id} is a run of the code workflow ${old.workflow}, which has no source to freeze`,
      {
        hint: `Continue it with: pawl resume ${old.id}`,
      },
    );
  }
  await checkIdle(session, old);
  const before = await session.input(old.id);
  await session.plan(before.plan);
  const { files, engine, given } = before.source as NonNullable<StoredInput["source"]>;
  const loaded = await load(session, files[0] as string, { engine }, before.folder);
  const params = Object.fromEntries(
    Object.entries(before.params).filter(([name]) => given.includes(name) && Object.hasOwn(loaded.plan.params, name)),
  );
  const open = (await session.kernel.tree(old.id)).filter(({ status }) => status !== "completed");
  const seen = { ...before.past?.seen, ...Object.fromEntries(open.map((run) => [run.id, run.seq])) };
  const input = { ...inputWith(loaded, params, before.folder), past: { run: old.id, from, seen } };
  await demandRepository(session, loaded.plan, before.folder);
  if (from === undefined) await checkFolder(session, old.id, input, [...files, ...loaded.sources]);
  else checkStep(loaded.plan, from);
  return {
    loaded,
    // Walking the plan with stand-ins asks the interpreter itself what it would copy, so the list cannot disagree with it.
    steps: () =>
      rehearse(session, loaded, input, {}, async (kernel, run) => {
        const watch = new Watch(kernel, run);
        await watch.refresh();
        return listSteps(watch, []);
      }),
    start: () => store(session, loaded, input, old.queue ?? undefined),
  };
}

/** A rerun takes no flags, so params that no longer fit are mended in the source. */
function inputWith(loaded: Loaded, params: JsonObject, folder: string): StoredInput {
  try {
    return inputFor(loaded, { file: params, flags: [] }, folder);
  } catch (error) {
    if (!(error instanceof PawlError) || error.code !== "PARAMS_INVALID") throw error;
    throw new PawlError(error.code, error.message, {
      hint: "A rerun keeps the old run's params. Make the workflow accept them (a new param needs a default), or use `pawl run`.",
    });
  }
}

function checkStep({ steps }: Plan, from: string): void {
  if (steps.some(({ id }) => id === from)) return;
  throw new PawlError("STEP_NOT_FOUND", `--from names "${from}", which is not a step of the workflow`, {
    hint: `Its steps are: ${steps.map(({ id }) => id).join(", ")}.`,
  });
}

async function checkFolder(
  session: Session,
  id: string,
  { folder, steps }: StoredInput,
  sources: string[],
): Promise<void> {
  const changes = await changesSince(session, id, folder);
  const hint = `Name the first step that must run again: pawl rerun ${id} --from <step>. The steps are: ${steps.join(", ")}.`;
  if (!Array.isArray(changes)) {
    throw new PawlError("TREE_CHANGED", `The files may have changed since run ${id} stopped: ${changes.unknown}`, {
      hint,
    });
  }
  const exempt = new Set([...sources, ...configPaths({ cwd: folder, env: session.env })]);
  const files = changes.filter((path) => !exempt.has(path)).map((path) => relative(folder, path));
  if (files.length === 0) return;
  const more = files.length > 5 ? ` and ${files.length - 5} more` : "";
  throw new PawlError(
    "TREE_CHANGED",
    `Files have changed since run ${id} stopped, so its results may not hold: ${files.slice(0, 5).join(", ")}${more}`,
    { hint },
  );
}

function listSteps(watch: Pick<Watch, "steps" | "children">, above: string[]): RerunStep[] {
  return [...watch.steps.values()].flatMap(({ id, reuse = { action: "run", why: "waits for a step that runs" } }) => {
    const path = [...above, id];
    const [child, ...others] = watch.children.get(id)?.values() ?? [];
    const inside = child && others.length === 0 && reuse.action === "partly" ? listSteps(child, path) : [];
    return [{ path, ...reuse } as RerunStep, ...inside];
  });
}

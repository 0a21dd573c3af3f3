import { PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { FLOW, type PastInput } from "../../flow/input.ts";
import { isStopped, type Run } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import type { RerunStep } from "../../views/types.ts";
import { branchNameOf } from "../../workspace/branch/name.ts";
import type { FolderWorkspace } from "../../workspace/folder-workspace.ts";
import type { WorkspaceInput } from "../../workspace/types.ts";
import { cancel } from "../control.ts";
import { editedArtifacts } from "../files/artifacts.ts";
import type { WorkspaceOptions } from "../files/input.ts";
import { endTurns, settleWrites, withTurn, workspaceOf } from "../files/open.ts";
import type { Restored, TurnOptions } from "../files/views.ts";
import { checkIdle } from "../idle.ts";
import type { Session, StoredInput } from "../session.ts";
import { inputFor, type Loaded, load, store } from "../start.ts";
import { canNeedTeardown, needsTeardown } from "../teardown.ts";
import { checkWorkspace } from "../worktrees/index.ts";
import { engineForRerun } from "./engine.ts";
import { fromHint, planFiles } from "./files.ts";
import { previewPlan, type RerunPreview } from "./preview.ts";
import { isBlockedByRedaction, stepThatWasRedacted } from "./redacted.ts";

export interface RerunOptions extends TurnOptions, Pick<WorkspaceOptions, "onBranch"> {
  from?: string;
  /** The engine that is to do all the work that is not reused. */
  engine?: string;
  /** The user vouches for the folder as it is, so nothing is put back. */
  keepFiles?: boolean;
}

export interface Rerun {
  loaded: Loaded;
  /** What the user should know of it. */
  notices: string[];
  /** The files that it will put back. */
  restored: Restored;
  /** What would be reused and what would run. */
  steps(): Promise<RerunStep[]>;
  /** Stores the new run, and returns its id. */
  start(): Promise<string>;
}

const NOTHING: Restored = { files: [], ignored: [] };

/** A run that has been replaced stands for the latest of its successors, since only that one knows the files. */
async function latestOf({ kernel }: Session, id: string): Promise<Run> {
  let run = await kernel.root(id);
  for (let next = await kernel.successor(run); next; next = await kernel.successor(run)) run = await kernel.get(next);
  if (run.workflow === FLOW) return run;
  const message = `Run ${run.id} is a run of the code workflow ${run.workflow}, which has no source to freeze`;
  throw new PawlError("USAGE", message, { hint: `Continue it with: pawl resume ${run.id}` });
}

/** The latest run of the line that has checkpoints. A rerun that never began has none, and has changed nothing. */
async function withFiles(session: Session, id: string, options: TurnOptions): Promise<[id: string, FolderWorkspace?]> {
  const workspace = await workspaceOf(session, id, options);
  const { past, workspace: input } = await session.input(id);
  return workspace || !past || !input?.rerun ? [id, workspace] : withFiles(session, past.run, options);
}

/** Freezes today's source with the params and folder of an earlier run. Nothing is stored until `start`. */
export async function planRerun(
  session: Session,
  id: string,
  options: RerunOptions,
  isReplanned = false,
): Promise<Rerun> {
  const { keepFiles, onBranch, shareFolder } = options;
  const old = await latestOf(session, id);
  await checkIdle(session, old, { mayWait: true });
  if (session.isShared) await (await import("../files/travel.ts")).refuseIfMoved(session, old.id);
  await settleWrites(session);
  const before = await session.input(old.id);
  if (before.teardown) {
    const hint = `Continue it with \`pawl resume ${old.id}\`, or rerun that one.`;
    throw new PawlError("USAGE", `Run ${old.id} only cleans up after run ${before.teardown.of}`, { hint });
  }
  await session.plan(before.plan);
  const { files, engine, given } = before.source as NonNullable<StoredInput["source"]>;
  const loaded = await load(session, files[0] as string, { engine }, before.folder);
  const from = options.from ?? (await stepThatWasRedacted(session, old, loaded.plan));
  if (from !== undefined) checkStep(loaded.plan, from);
  const params = Object.fromEntries(
    Object.entries(before.params).filter(([name]) => given.includes(name) && Object.hasOwn(loaded.plan.params, name)),
  );
  const oldBranch = before.workspace?.branch && branchNameOf(old.title, old.id, before.workspace.branch.name);
  const place = { onBranch: onBranch ?? oldBranch, shareFolder, startedBy: session.env.PAWL_RUN_ID };
  const { movedTo, notices } = await engineForRerun(session, old.id, loaded.plan, options.engine);
  const fresh = { ...inputWith(loaded, params, before.folder, place), engine: movedTo };
  await checkWorkspace(session, loaded.plan, fresh);
  const [run, workspace] = await withFiles(session, old.id, options);
  const generation = (before.past?.generation ?? 0) + 1;
  const past: PastInput = {
    run,
    from,
    generation,
    ...(await afterArtifactEdits(session, run, fresh, from, keepFiles)),
  };
  let input: StoredInput = { ...fresh, past };
  let [restored, preview]: [Restored, RerunPreview?] = [NOTHING];

  if (fresh.workspace && workspace) {
    const exempt = [...new Set([...fresh.workspace.exempt, ...(before.workspace?.exempt ?? [])])];
    const { branch: earlier } = (await session.input(run)).workspace as WorkspaceInput;
    const isSameCheckout = earlier !== undefined && place.onBranch === branchNameOf(old.title, run, earlier.name);
    const branch = fresh.workspace.branch && {
      ...fresh.workspace.branch,
      checkoutOf: isSameCheckout ? (earlier.checkoutOf ?? run) : undefined,
    };
    const planned = await withTurn(workspace, options, () =>
      planFiles(session, {
        ...{ workspace, past, steps: fresh.steps, exempt, keepFiles, isFork: branch && !isSameCheckout },
        async preview(own, files) {
          preview = await previewPlan(session, loaded, { ...fresh, past: own }, files);
        },
      }),
    );
    const rerun = { ...planned.files, followsRedaction: (await isBlockedByRedaction(session, old)) || undefined };
    input = { ...fresh, past: planned.past, workspace: { ...fresh.workspace, exempt, branch, rerun } };
    restored = planned.restored;
  } else if (fresh.workspace) {
    preview = await previewPlan(session, loaded, input);
    if (preview.reusesFileWork) refuseUnvouched(old.id, fresh, { ...options, from });
    input = { ...fresh, past: { ...past, startsLine: preview.reusesFileWork || past.startsLine } };
  }
  return {
    loaded,
    notices,
    restored,
    steps: async () => (preview ?? (await previewPlan(session, loaded, input))).steps,
    async start() {
      const isOpen = !isStopped(old.status) && (await canNeedTeardown(session, old.id));
      if (isOpen || (await needsTeardown(session, old.id))) {
        // Its cleanups may change files, so the rerun is planned again after them.
        await cancel(session, old.id);
        if (!isReplanned) return (await planRerun(session, old.id, options, true)).start();
      }
      const started = await store(session, loaded, input, { queue: old.queue ?? undefined, supersedes: old.id });
      if (old.status !== "completed") await endTurns(session, old.id);
      return started;
    },
  };
}

/** An edit to an artifact is an outside change like any other. The rerun brings it along. */
async function afterArtifactEdits(
  session: Session,
  id: string,
  { steps }: StoredInput,
  from: string | undefined,
  keepFiles: boolean | undefined,
): Promise<Pick<PastInput, "isOnlyAbove" | "startsLine">> {
  const names = await editedArtifacts(session, id);
  if (names === "") return {};
  if (keepFiles) return { startsLine: true };
  if (from !== undefined) return { isOnlyAbove: true, startsLine: true };
  const message = `Artifacts have had changes that no step of run ${id} made, so its results may not hold: ${names}`;
  throw new PawlError("TREE_CHANGED", message, { hint: fromHint(id, steps) });
}

/** Without checkpoints nothing says that the files are still as the reused work left them. */
function refuseUnvouched(id: string, { steps, workspace }: StoredInput, { from, keepFiles }: RerunOptions): void {
  if (workspace?.branch) {
    throw new PawlError(
      "NO_CHECKPOINTS",
      `Run ${id} has no checkpoints here, so its work cannot be brought to a new checkout`,
      {
        hint: "Start a new run with `pawl run`.",
      },
    );
  }
  if (from !== undefined || keepFiles) return;
  throw new PawlError(
    "TREE_CHANGED",
    `Run ${id} has no checkpoints, so its files may have changed since its steps ran`,
    {
      hint: `${fromHint(id, steps)}\nA run has checkpoints in a git repository. If its files do not matter, add \`workspace: none\` to the workflow.`,
    },
  );
}

/** A rerun takes no flags, so params that no longer fit are fixed in the source. */
function inputWith(loaded: Loaded, params: JsonObject, folder: string, options: WorkspaceOptions): StoredInput {
  try {
    return inputFor(loaded, { file: params, flags: [] }, folder, options);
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

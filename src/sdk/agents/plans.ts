import { join, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { isObject, type Json, type JsonObject } from "../../base/json.ts";
import type { FlowInput } from "../../flow/input.ts";
import type { Services } from "../../flow/scope.ts";
import type { Prepared, WorkflowContext } from "../../kernel/index.ts";
import { loadPlan, type Written } from "../../library/workflows/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { refuseSecretParams } from "../../runs/credentials.ts";
import { localInterpreter } from "../../runs/interpreter.ts";
import { Session } from "../../runs/session.ts";
import { inputFor, labelsFor } from "../../runs/start.ts";
import { restoringWithheld, type Withheld } from "./secrets.ts";

const { env } = process;
const plans = new Map<string, Plan>();
/** All runs in this process share one supervisor, which keeps the process alive only while it has work. */
let session: Session | undefined;

/** Runs any stored plan. */
export async function runPlan(context: WorkflowContext<unknown>, withheld?: Withheld): Promise<Json> {
  // scripts/build.mjs puts the library in a folder beside the supervisor.
  session ??= new Session({ cwd: process.cwd(), env, supervisor: join(import.meta.dirname, "../supervisor.cjs") });
  const { id, parent, createdAt, queue, isDatabaseShared: isShared } = context.run;
  const units = await session.units();
  // Only a top-level run can have an idempotency key.
  if (parent === null) units.host.folders.claim(id, createdAt.getTime());
  const { body } = localInterpreter({
    isShared,
    isQueued: queue !== null,
    units: withheld ? restoringWithheld(units, withheld) : units,
    withheld,
    records: recordsOf(session),
    env,
    plans,
  });
  return body(context as WorkflowContext<FlowInput>);
}

/** Only a run from `pawl rerun` reads these records, so the CLI's own database is opened only for such a run. */
function recordsOf(session: Session): Services["records"] {
  return {
    events: (...given) => session.kernel.events(...given),
    value: (...given) => session.kernel.value(...given),
    usage: (...given) => session.kernel.usage(...given),
  };
}

/** Freezes a workflow and checks its params, as `pawl run` does. `inspect` may refuse the plan. */
export async function preparePlan(
  target: string | Written,
  params: unknown = {},
  { folder = ".", engine, inspect }: { folder?: string; engine?: string; inspect?(plan: Plan): void },
): Promise<Prepared> {
  if (!isObject(params)) throw new PawlError("PARAMS_INVALID", "Params must be an object");
  const cwd = resolve(folder);
  const loaded = { ...(await loadPlan(target, { cwd, env, engine })), engine };
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  const input = inputFor(loaded, { file: Object.fromEntries(given) as JsonObject, flags: [] }, cwd);
  // The units of one program may work in a folder at once, so they take no turn and no checkpoints.
  if (typeof target !== "string") input.workspace = undefined;
  refuseSecretParams(loaded.plan, input.params, env);
  inspect?.(loaded.plan);
  return { input, labels: { ...labelsFor(loaded, input), plan: true }, blobs: [loaded.text] };
}

import { isObject } from "../../base/json.ts";
import { checkShape, FILE_START, Location } from "../source.ts";
import { type TaskSource, taskShape } from "../syntax/format.ts";
import { respellUnit } from "../syntax/spellings.ts";
import { parseYaml } from "../syntax/yaml.ts";
import { isShellString } from "./commands.ts";
import { type Body, type CompileContext, openScope } from "./context.ts";
import { type Draft, forbid } from "./draft.ts";
import { applyUnitPermissions } from "./permissions.ts";
import { readSchedules } from "./schedules.ts";
import { readTrigger } from "./trigger.ts";
import { compileUnit } from "./units.ts";
import { checkArgument, readParams } from "./values.ts";
import { WORKFLOW_FORMAT_FIX } from "./workflow.ts";

const STEP_ID = "task";
const TASK_FORMAT_FIX = "A task has `version: 4` and one of `run` and `uses`.";

/**
 * Returns whether the file is a version 4 task. A file in another format gets one error that names the format, instead
 * of one for each key.
 */
function isCurrent(task: Record<string, unknown>, root: Location): boolean {
  if ("steps" in task && task.version === 4) {
    root.in("steps").error("is not allowed in a task, which does one thing", `Use a workflow. ${WORKFLOW_FORMAT_FIX}`);
  } else if ("steps" in task || "jobs" in task) {
    root.error("is a workflow in akm's YAML format, which Pawl does not read", WORKFLOW_FORMAT_FIX);
  } else if (task.version !== 4) {
    const found = task.version === undefined ? "missing" : JSON.stringify(task.version).slice(0, 20);
    const fix = task.version === "4" ? "Write it without quotes." : TASK_FORMAT_FIX;
    root.in("version").error(`is ${found}, and Pawl reads only version 4 tasks`, fix);
  } else {
    return true;
  }
  return false;
}

export function compileTask(text: string, context: CompileContext): Body | undefined {
  const tree = parseYaml(text, context.source);
  if (!tree) return undefined;
  if (!isObject(tree.value)) return context.source.error(FILE_START, "The file is not a task", TASK_FORMAT_FIX);
  if (!isCurrent(tree.value, new Location(tree))) return undefined;
  respellUnit(tree.value, new Location(tree));
  const root = checkShape(tree, taskShape);
  if (!root.hasValidType) return undefined;

  const task = tree.value as TaskSource;
  const params = readParams(task.inputs, root.in("inputs"));
  const schedules = readSchedules(task.schedule, params, root.in("schedule"), context);
  const folder = task["working-directory"];
  if (task.run === undefined && task.uses === undefined) return root.error("has nothing to do", TASK_FORMAT_FIX);
  const { run, shell, uses, engine, model, timeout, env, output } = task;
  const { permissions, network, read, write } = task;
  const keys = {
    run,
    shell,
    uses,
    engine,
    model,
    timeout,
    env,
    output,
    permissions,
    network,
    read,
    write,
    with: task.with,
  };
  const at: Draft["at"] = (key) => (key && keys[key as keyof typeof keys] !== undefined ? root.in(key) : root);
  const draft: Draft = { keys, at, id: STEP_ID, isTask: true, triggered: Object.keys(task.on?.with ?? {}) };
  if (!isShellString(run)) forbid(draft, ["shell"], "a task with no shell string");
  const scope = { ...openScope(context, params, {}, root), redact: task.redact };
  const unit = compileUnit(draft, scope);
  if (unit) applyUnitPermissions(unit, draft, scope);
  return {
    task: true,
    description: task.description ?? task.name,
    schedules,
    trigger: unit && readTrigger(task.on, root.in("on"), scope, unit),
    redact: task.redact,
    workingDirectory: folder && checkArgument(folder, root.in("working-directory")),
    params,
    budget: {},
    engines: Object.fromEntries(scope.engines.used),
    steps: unit ? [{ kind: "unit", id: STEP_ID, inputs: [], unit }] : [],
  };
}

import { isObject } from "../../base/json.ts";
import { checkShape, Place, TOP } from "../source.ts";
import { type TaskSource, taskShape } from "../syntax/format.ts";
import { respellUnit } from "../syntax/spellings.ts";
import { parseYaml } from "../syntax/yaml.ts";
import { checkArgument, readParams } from "../values.ts";
import { isShellString } from "./commands.ts";
import { type Draft, forbid } from "./draft.ts";
import { permitUnit } from "./permissions.ts";
import { readSchedules } from "./schedules.ts";
import { type Body, openScope, type Setting } from "./setting.ts";
import { readTrigger } from "./trigger.ts";
import { compileUnit } from "./units.ts";
import { THE_FORMAT } from "./workflow.ts";

const STEP_ID = "task";
const THE_TASK = "A task has `version: 4` and one of `run` and `uses`.";

/** A file in another format gets one message that names it, in place of one for each key. */
function isCurrent(task: Record<string, unknown>, root: Place): boolean {
  if ("steps" in task && task.version === 4) {
    root.in("steps").error("is not allowed in a task, which does one thing", `Use a workflow. ${THE_FORMAT}`);
  } else if ("steps" in task || "jobs" in task) {
    root.error("is a workflow in akm's YAML format, which Pawl does not read", THE_FORMAT);
  } else if (task.version !== 4) {
    const found = task.version === undefined ? "missing" : JSON.stringify(task.version).slice(0, 20);
    const fix = task.version === "4" ? "Write it without quotes." : THE_TASK;
    root.in("version").error(`is ${found}, and Pawl reads only version 4 tasks`, fix);
  } else {
    return true;
  }
  return false;
}

export function compileTask(text: string, setting: Setting): Body | undefined {
  const tree = parseYaml(text, setting.source);
  if (!tree) return undefined;
  if (!isObject(tree.value)) return setting.source.error(TOP, "The file is not a task", THE_TASK);
  if (!isCurrent(tree.value, new Place(tree))) return undefined;
  respellUnit(tree.value, new Place(tree));
  const root = checkShape(tree, taskShape);
  if (!root.isSound) return undefined;

  const task = tree.value as TaskSource;
  const params = readParams(task.inputs, root.in("inputs"));
  const schedules = readSchedules(task.schedule, params, root.in("schedule"), setting);
  const folder = task["working-directory"];
  if (task.run === undefined && task.uses === undefined) return root.error("has nothing to do", THE_TASK);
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
  const scope = { ...openScope(setting, params, {}, root), redact: task.redact };
  const unit = compileUnit(draft, scope);
  if (unit) permitUnit(unit, draft, scope);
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

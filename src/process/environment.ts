import { rmSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../base/files.ts";
import { asText, type Json } from "../base/json.ts";
import type { Command } from "../plan/plan.ts";
import { type RunFolders, unitId } from "./files.ts";
import type { Environment } from "./host.ts";
import type { UnitContext, UnitRequest } from "./unit.ts";

type Variable = [name: string, value: string];

/** Linux's limit on one `NAME=value`, less its closing NUL. It holds everywhere, so that workflows are portable. */
const MAX_VARIABLE_BYTES = 131_071;
const BASICS = /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TERM|COLORTERM|TZ|TMPDIR|TMP|TEMP)$/;
/** When Pawl runs inside a unit, these variables describe that outer unit, so they are not passed on. */
const OUTER =
  /^(PAWL_(ITEM|ITEM_INDEX|PARAM_.*)|AKM_(RUN_ID|STEP_ID|UNIT_ID|PARAMS|ITEM|ITEM_INDEX|INPUTS|TASK_INPUTS))$/;

/** Git sets these variables for hooks. In a worktree they would point git at the user's own index and files. */
export const GIT_PLACE = /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX)$/;

function problemOf([name, value]: Variable): string | undefined {
  if (value.includes("\0")) return "holds a NUL character, which the environment cannot carry";
  const bytes = Buffer.byteLength(value);
  const room = MAX_VARIABLE_BYTES - Buffer.byteLength(name) - 1;
  return bytes > room ? `is ${bytes} bytes, and the environment has room for ${room}` : undefined;
}

function adviceFor(name: string): string {
  const file = "the JSON file named by PAWL_CONTEXT";
  if (name.startsWith("PAWL_PARAM_")) return `Pass it inside a list or an object param, and read that from ${file}.`;
  if (name.endsWith("_ITEM")) return `Map over paths or ids, and read the data, as one of \`inputs\`, from ${file}.`;
  if (name.startsWith("AKM_")) return `Use \`run\`, and read the params and inputs from ${file}.`;
  return `List it under \`inputs\` instead, and read it from ${file}.`;
}

function dataVariables({ item, context }: UnitRequest): Variable[] {
  const isScalar = (value: Json): boolean => value === null || typeof value !== "object";
  const variables = Object.entries(context.params)
    .filter(([, value]) => isScalar(value))
    .map(([name, value]): Variable => [`PAWL_PARAM_${name}`, asText(value)]);
  if (item) variables.push(["PAWL_ITEM", asText(item.value)], ["PAWL_ITEM_INDEX", String(item.index)]);
  return variables;
}

function akmVariables(request: UnitRequest, form: Command["akm"]): Variable[] {
  if (!form) return [];
  const { runId, stepId, item, context } = request;
  const params = JSON.stringify(context.params);
  const variables: Variable[] = [
    ["AKM_RUN_ID", runId],
    ["AKM_STEP_ID", stepId],
    ["AKM_UNIT_ID", unitId(request)],
    ["AKM_PARAMS", params],
    ["AKM_INPUTS", JSON.stringify(context.inputs)],
  ];
  if (item) variables.push(["AKM_ITEM", JSON.stringify(item.value)], ["AKM_ITEM_INDEX", String(item.index)]);
  if (form === "task") variables.push(["AKM_TASK_INPUTS", params]);
  return variables;
}

/** No other attempt shares the context of an item with inputs of its own, or of a check, which holds one output. */
function hasOwnContext({ context, hasOwnInputs }: UnitRequest): boolean {
  return hasOwnInputs === true || context.output !== undefined;
}

/** Makes the environment of each process. */
export class Environments {
  readonly #caller: Variable[];
  readonly #folders: RunFolders;
  readonly #contextFiles = new WeakMap<UnitContext, { runId: string; path: string }>();

  constructor(env: NodeJS.ProcessEnv, folders: RunFolders) {
    this.#caller = Object.entries(env).filter(
      (pair): pair is Variable => pair[1] !== undefined && !OUTER.test(pair[0]),
    );
    this.#folders = folders;
  }

  ofCommand(request: UnitRequest, { passEnv, akm }: Command, cwd: string): Environment {
    const inherited = passEnv
      ? this.#caller.filter(([name]) => BASICS.test(name) || passEnv.includes(name))
      : this.#caller;
    return this.#make(request, cwd, inherited, [...dataVariables(request), ...akmVariables(request, akm)]);
  }

  /** An agent has the item and the params in its prompt, so those that do not fit are left out. */
  ofAgent(request: UnitRequest): Environment {
    const data = dataVariables(request).filter((variable) => problemOf(variable) === undefined);
    return this.#make(request, request.cwd, this.#caller, data);
  }

  #make(request: UnitRequest, cwd: string, inherited: Variable[], data: Variable[]): Environment {
    const own = [...Object.entries(request.env), ...data];
    for (const variable of own) {
      const problem = problemOf(variable);
      const [name] = variable;
      if (problem) return { ok: false, reason: "input_too_large", message: `${name} ${problem}. ${adviceFor(name)}` };
    }
    const value = Object.fromEntries([
      ...("PAWL_ROOT" in request.env ? inherited.filter(([name]) => !GIT_PLACE.test(name)) : inherited),
      ["PWD", cwd],
      ...own,
      ...(request.artifacts === undefined ? [] : [["PAWL_ARTIFACTS", request.artifacts]]),
      ["PAWL_RUN_ID", request.runId],
      ["PAWL_STEP_ID", request.stepId],
      ["PAWL_UNIT_ID", unitId(request)],
      ["PAWL_ATTEMPT", String(request.attempt)],
      ["PAWL_CONTEXT", this.#contextFile(request)],
    ]);
    return { ok: true, value };
  }

  /**
   * Deletes a finished attempt's context file, unless others share it. Each holds all of the params and inputs, so a
   * map would keep a copy of them for every item.
   */
  removeOwnContext(request: UnitRequest): void {
    if (hasOwnContext(request)) rmSync(this.#ownContextFile(request), { force: true });
  }

  #ownContextFile(request: UnitRequest): string {
    return join(this.#folders.of(request.runId), `${unitId(request)}.${request.attempt}.context.json`);
  }

  #contextFile(request: UnitRequest): string {
    const { runId, context } = request;
    if (hasOwnContext(request)) {
      const path = this.#ownContextFile(request);
      replaceFile(path, JSON.stringify(context), { mode: 0o600 });
      return path;
    }
    let file = this.#contextFiles.get(context);
    if (file?.runId !== runId) {
      file = { runId, path: this.#folders.keep(runId, "context.json", JSON.stringify(context), 0o600) };
      this.#contextFiles.set(context, file);
    }
    return file.path;
  }
}

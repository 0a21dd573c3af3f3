import { basename } from "node:path";
import type { ChildUnit, Command, FailureReason, Unit } from "../plan.ts";
import type { Location } from "../source.ts";
import type { UnitSource } from "../syntax/format.ts";
import { AKM_REASONS } from "../syntax/spellings.ts";
import { quote } from "../words.ts";
import { bindChild } from "./children.ts";
import { readArgv, scriptCommand } from "./commands.ts";
import { type Draft, forbid } from "./draft.ts";
import { readEnv } from "./env.ts";
import { groupPlan } from "./groups.ts";
import { isolate } from "./isolation.ts";
import { type CommandText, commandText, promptOf, warnOfArguments } from "./prompts.ts";
import { bothSchemas, checkSchema, checkSchemaSize } from "./schemas.ts";
import type { Scope } from "./scope.ts";
import { checkArgument, readTimeout } from "./values.ts";

type Action =
  | { kind: "command"; command: Command }
  | (ReturnType<typeof promptOf> & Pick<CommandText, "arguments">)
  | Omit<ChildUnit, "retry" | "onError" | "env" | "output">;
type Timeout = number | null | undefined;

const PROMPT_KEYS = ["engine", "model", "llm", "allow", "skills", "conversation"] as const;

function commandAction(command: Command, timeoutMs: Timeout, draft: Draft): Action {
  const { exec, cwd } = draft.keys;
  forbid(draft, [...PROMPT_KEYS, "with"], "a command", "Remove it. A command takes values by `env` and `inputs`.");
  if (exec?.cwd !== undefined) forbid(draft, ["cwd"], "an `exec` that has its own");
  const folder = exec?.cwd ?? cwd;
  if (folder !== undefined) checkArgument(folder, draft.at(exec?.cwd ? "exec" : "cwd"));
  const akm = draft.isTask ? "task" : exec && "exec";
  const passEnv = exec && !exec.inherit_env ? (exec.pass_env ?? []) : undefined;
  return { kind: "command", command: { ...command, cwd: folder, passEnv, akm, timeoutMs: timeoutMs ?? undefined } };
}

function promptAction(
  command: CommandText | undefined,
  timeoutMs: Timeout,
  draft: Draft,
  scope: Scope,
): Action | undefined {
  forbid(draft, ["cwd"], "a prompt", "Remove it, and name the folder in the instructions.");
  if (command === undefined) return undefined;
  warnOfArguments(draft, scope);
  const instructions = [command.text, draft.section?.instructions].filter(Boolean).join("\n\n");
  if (instructions !== "") return { ...promptOf(instructions, timeoutMs, draft, scope), arguments: command.arguments };
  if (draft.at().hasShapeErrors) return undefined;
  const fix = `Write its instructions under \`## ${draft.id}\`, or give it \`run\` or \`uses\`.`;
  return draft.at().error(`(${quote(draft.id)}) prompts a model, and has no instructions`, fix);
}

function usesAction(ref: string, timeoutMs: Timeout, draft: Draft, scope: Scope): Action | undefined {
  if (ref === "akm/command") return promptAction(commandText(undefined, draft, scope), timeoutMs, draft, scope);
  const at = draft.at("uses");
  const asset = scope.composer.find(ref, at);
  if (!asset) return undefined;
  if (asset.kind === "command") return promptAction(commandText(asset, draft, scope), timeoutMs, draft, scope);
  if (asset.kind === "script") {
    const text = scope.composer.read(asset, at);
    return text === undefined
      ? undefined
      : commandAction(scriptCommand(basename(asset.path), text, at), timeoutMs, draft);
  }
  forbid(draft, [...PROMPT_KEYS, "cwd"], `a child ${asset.kind}`, "Set it in the child.");
  const plan = scope.composer.embed(asset, ref, at);
  return plan && { kind: "child", ref, plan, ...bindChild(plan, draft, scope), timeoutMs: timeoutMs ?? undefined };
}

function groupAction(
  steps: NonNullable<Draft["steps"]>,
  timeoutMs: Timeout,
  draft: Draft,
  scope: Scope,
): Action | undefined {
  forbid(draft, ["run", "exec", "uses", "with", "cwd", ...PROMPT_KEYS], "a group", "Set it on a step inside.");
  const plan = groupPlan(draft, scope, steps);
  return plan && { kind: "child", ref: draft.id, plan, with: {}, passParams: true, timeoutMs: timeoutMs ?? undefined };
}

function actionOf(draft: Draft, scope: Scope): Action | undefined {
  const { keys, at } = draft;
  const [first, second] = (["run", "exec", "uses"] as const).filter((key) => keys[key] !== undefined);
  if (second) return at(second).error(`cannot be used with \`${first}\``, "A unit does one thing. Make two steps.");
  const own = readTimeout(keys.timeout, at("timeout"));
  if (draft.steps) return groupAction(draft.steps, own, draft, scope);
  const timeoutMs = own === undefined ? scope.timeoutMs : own;
  if (keys.uses !== undefined) return usesAction(keys.uses, timeoutMs, draft, scope);
  if (keys.exec)
    return commandAction({ argv: readArgv(keys.exec.command, at("exec").in("command")) }, timeoutMs, draft);
  if (keys.run !== undefined)
    return commandAction({ argv: readArgv(keys.run, at("run"), keys.shell) }, timeoutMs, draft);
  forbid(draft, ["with"], "a unit without `uses`", "Attach values to a prompt with `inputs`.");
  return promptAction({ text: "" }, timeoutMs, draft, scope);
}

function retryOf({ max, on }: UnitSource["retry"] = { max: 0 }): Unit["retry"] {
  return { max, on: on && [...new Set(on.flatMap((name) => AKM_REASONS[name] ?? [name as FailureReason]))] };
}

/** Applies an `output` key to a unit, on top of any that it has. */
export function addOutput(unit: Unit, output: UnitSource["output"], at: Location): void {
  if (output === undefined) return;
  if (output === "lines") {
    if (unit.kind === "command") unit.lines = true;
    else at.error("is `lines`, which is for commands", "Write { type: array, items: { type: string } }.");
  } else if (unit.output === undefined) {
    unit.output = checkSchema(output, at);
  } else {
    unit.output = bothSchemas(unit.output, checkSchema(output, at));
    checkSchemaSize(unit.output, at);
  }
}

/** Returns undefined if errors, which have been reported, leave it unknown what the unit does. */
export function compileUnit(draft: Draft, scope: Scope): Unit | undefined {
  const { keys, at } = draft;
  // The defaults apply to each step inside a group, so they must not also apply to the group. Only `env` does, because
  // the group's gate needs it.
  const defaults = draft.steps ? {} : scope.defaults;
  const own = { source: keys.env, at: at("env"), item: draft.item };
  // Inside a group, the default variables are already inherited from the group.
  const usual = scope.group === undefined ? [{ source: scope.defaults.env, at: scope.defaultsAt.in("env") }] : [];
  const variables = readEnv([...usual, own], scope);
  const action = actionOf(draft, scope);
  if (!action) return undefined;
  const retry = retryOf(keys.retry ?? defaults.retry);
  const unit: Unit = { ...action, ...variables, retry, onError: keys.on_error ?? defaults.on_error ?? "fail" };
  addOutput(unit, keys.output, at("output"));
  isolate(unit, draft, scope);
  return unit;
}

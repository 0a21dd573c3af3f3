import { isObject, type Json } from "../../base/json.ts";
import { withFallbacks } from "../choices.ts";
import type { EngineNames } from "../config.ts";
import type { Engine, EngineChoice, ModelEngine, PromptUnit } from "../plan.ts";
import { isReference, parseReference } from "../reference.ts";
import type { Asset } from "../resolver.ts";
import { FILE_START, type Location } from "../source.ts";
import { joinLines, splitMarkdown } from "../syntax/sections.ts";
import { quote, suggest } from "../words.ts";
import { fillArguments } from "./arguments.ts";
import { readConversation } from "./conversations.ts";
import type { Draft, UnitKey } from "./draft.ts";
import { mergeSettings } from "./engines.ts";
import type { Scope } from "./scope.ts";
import { attachSkills, withPluginFolders } from "./skills.ts";
import { checkProse, readBinding } from "./values.ts";

/** Returns the engine that each item of a literal list names. */
function enginesOfItems(from: string, { items }: Draft, at: Location): string[] {
  const reference = isReference(from) ? parseReference(from) : undefined;
  if (reference?.root !== "item" || !items) {
    const fix = "Engines are fixed before the run: use { from: item } in a map whose `over` is a literal list.";
    at.error("cannot be read from there", fix);
    return [];
  }
  return items.flatMap((item, index) => {
    const name = reference.path.reduce<Json | undefined>(
      (value, part) => (value as Record<string, Json>)?.[part],
      item,
    );
    if (typeof name === "string") return [name];
    at.error(`finds no engine's name in item ${index}`, "Make each item a name, or read one of its keys: item.engine.");
    return [];
  });
}

/** Which engine runs a unit may depend on the machine, so a setting that it cannot use is only a warning. */
function warnOfUnused(choices: EngineChoice[], draft: Draft, scope: Scope): void {
  const kinds = new Set(choices.map(({ name }) => scope.engines.kindOf(name)));
  if (kinds.size !== 1) return;
  // A model API uses `env` only for its key.
  const takesKey = choices.some(({ name }) => (scope.engines.used.get(name) as ModelEngine).apiKeyVariable);
  const ofApis: UnitKey[] = takesKey ? ["allow"] : ["allow", "env"];
  const unusable: Record<Engine["kind"], [keys: UnitKey[], kind: string]> = {
    agent: [["llm"], "an agent"],
    llm: [ofApis, "a model API"],
    driver: [["llm", "model", "allow", "env"], "the agent that calls Pawl"],
  };
  const [only] = kinds;
  const [keys, kind] = only ? unusable[only] : [[]];
  for (const key of keys) {
    if (draft.keys[key] === undefined) continue;
    draft.at(key).warn(`has no effect, because the engine is ${kind}`, "Remove it, or choose another engine.");
  }
}

/** `defaults.model` applies only to the default engine, and not to another engine that a unit names. */
export function defaultModel(engine: EngineNames | undefined, { defaults }: Scope): string | undefined {
  const [first, usual = first] = [engine, defaults.engine].map((names) => [names].flat()[0]);
  return first === undefined || first === usual ? defaults.model : undefined;
}

export function promptOf(
  instructions: string,
  timeoutMs: number | null | undefined,
  draft: Draft,
  scope: Scope,
): Pick<PromptUnit, "kind" | "instructions" | "skills" | "conversation" | "engine" | "allow"> {
  const { allow, conversation } = draft.keys;
  const { engine, model } = readConversation(draft, scope);
  const at = draft.at("engine");
  const llm = mergeSettings(scope.defaults.llm, draft.keys.llm);
  const choose = (name: EngineNames | undefined): EngineChoice =>
    scope.engines.choose({ engine: name, model: model ?? defaultModel(name, scope), llm, timeoutMs }, at);
  const choice = isObject(engine) ? enginesOfItems(engine.from, draft, at).map(choose) : choose(engine);
  warnOfUnused([choice].flat().flatMap(withFallbacks), draft, scope);
  checkProse(instructions, `The prompt of ${quote(draft.id)}`, draft.section?.at ?? FILE_START, scope.source);
  return {
    kind: "prompt",
    ...attachSkills(instructions, draft, scope),
    conversation,
    engine: choice,
    allow: allow ?? scope.defaults.allow ?? [],
  };
}

function referenceIn(value: Json | undefined): string | undefined {
  return isObject(value) && Object.keys(value).length === 1 && typeof value.from === "string" ? value.from : undefined;
}

/** Returns the literal text that `with` gives for each of the names. */
function readOptions(names: string[], draft: Draft): Record<string, string> {
  const options: Record<string, string> = {};
  for (const [name, value] of Object.entries(draft.keys.with ?? {})) {
    const at = draft.at("with").in(name);
    if (!names.includes(name)) {
      at.error("is not something that a command takes", suggest(name, names), "INPUT_BINDING_INVALID");
    } else if (typeof value !== "object") {
      options[name] = at.text(value);
    } else if (name !== "arguments" || referenceIn(value) === undefined) {
      const fix = "Only `arguments` takes { from: <reference> }. Attach other values with `inputs`.";
      at.error("must be literal text", fix, "INPUT_BINDING_INVALID");
    }
  }
  return options;
}

function readCommand(asset: Asset, at: Location, scope: Scope): { text: string; hint?: string } | undefined {
  const text = scope.composer.read(asset, at);
  if (text === undefined) return undefined;
  // A command's frontmatter is often not valid YAML, so the few keys that matter are found by pattern.
  const { lines, frontmatter, bodyStart } = splitMarkdown(text);
  const settings = frontmatter?.text.match(/^(model|engine|agent|allowed-tools)(?=:)/gm);
  if (settings) {
    at.warn(
      `takes only the text of ${asset.label}, and not its ${settings.join(", ")}`,
      "Set engine, model or allow here.",
    );
  }
  const hint = frontmatter?.text.match(/^argument-hint:(.*)/m)?.[1];
  return { text: withPluginFolders(joinLines(lines.slice(bodyStart)), asset.path, at), hint };
}

export interface CommandText extends Pick<PromptUnit, "arguments"> {
  text: string;
}

const ASKS_FOR_ARGUMENTS = /(?<!\\)\$ARGUMENTS\b/;

export function warnOfArguments({ section }: Draft, { source }: Scope): void {
  if (!section || !ASKS_FOR_ARGUMENTS.test(section.instructions)) return;
  const fix = "Declare a param and mention it by name: the params are attached to every prompt.";
  source.warn(section.at, "This section has $ARGUMENTS, which is filled only in the text of a command", fix);
}

/**
 * Returns the prompt of a `commands/` asset. Without an asset, it returns the prompt that `with` gives to
 * `akm/command`.
 */
export function commandText(asset: Asset | undefined, draft: Draft, scope: Scope): CommandText | undefined {
  const options = readOptions(asset ? ["arguments"] : ["content", "ref", "arguments"], draft);
  const at = draft.at(asset ? "uses" : "with");
  if (!asset && (options.content === undefined) === (options.ref === undefined)) {
    return at.error("must give akm/command one of `content` and `ref`", "Write with: { content: <the prompt> }.");
  }
  const named = options.ref === undefined ? asset : scope.composer.find(options.ref, at.in("ref"));
  if (named && named.kind !== "command") return at.in("ref").error("is not a command", "Write commands/<name>.");
  const command = named ? readCommand(named, at, scope) : { text: options.content as string };
  if (!command) return undefined;
  if (command.text.trim() === "") return at.error("gives an empty prompt", "Write what the model should do.");
  const given = draft.keys.with?.arguments;
  const from = referenceIn(given);
  if (given !== undefined)
    readBinding(given, draft.at("with").in("arguments"), scope, draft.item, "INPUT_BINDING_INVALID");
  if (from !== undefined)
    return { text: command.text, arguments: { from, length: command.text.length, hint: command.hint } };
  if (given === undefined && ASKS_FOR_ARGUMENTS.test(command.text)) {
    const fix = 'Add with: { arguments: <text> }, or with: { arguments: { from: <reference> } }. For none, give "".';
    at.warn("has $ARGUMENTS in its text, and is given no arguments", fix);
  }
  const { text, unused, missing, ambiguous } = fillArguments(command.text, options.arguments, command.hint);
  const where = options.arguments === undefined ? at : draft.at("with").in("arguments");
  if (unused.length > 0) {
    const fix = "Put quotes around words that belong together, or write $ARGUMENTS in the command.";
    where.warn(`has words that no placeholder takes: ${quote(unused.join(" "))}`, fix);
  }
  if (missing.length > 0) {
    const fix = "Give a word for each in with: { arguments: <text> }, or write \\$ for a dollar sign in the command.";
    where.warn(`gives nothing for the command's ${missing.join(", ")}`, fix);
  }
  if (ambiguous.length > 0) {
    const fix = "In the command, write $ARGUMENTS[0] and up for a placeholder, or \\$ for a dollar sign.";
    where.warn(`does not fill the command's ${ambiguous.join(", ")}, which may be money or code`, fix);
  }
  return { text };
}

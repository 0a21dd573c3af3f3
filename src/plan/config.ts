import { dirname, resolve } from "node:path";
import * as v from "valibot";
import { containsCredential } from "../base/credentials.ts";
import type { Json } from "../base/json.ts";
import { isNamedAsCredential } from "./credentials.ts";
import { AGENTS, DIALECTS, PLATFORMS } from "./platforms.ts";
import type { Report } from "./report.ts";
import { checkShape, type Location, SourceFile } from "./source.ts";
import { sandboxSettingsShape } from "./syntax/permissions.ts";
import {
  dictionary,
  either,
  fields,
  flag,
  key,
  listOf,
  oneOf,
  tagged,
  text,
  wholeNumber,
  withFix,
  word,
} from "./syntax/shape.ts";
import { parseYaml } from "./syntax/yaml.ts";
import { quote, suggest } from "./words.ts";

export const BUILT_IN_ENGINES: readonly string[] = [...AGENTS, "driver"];
export const ENDPOINTS: Record<string, string> = {
  openai: "https://api.openai.com/v1/chat/completions",
  anthropic: "https://api.anthropic.com/v1/messages",
};

export const NOTIFY_EVENTS = ["waiting", "blocked", "failed", "completed"] as const;
export type NotifyEvent = (typeof NOTIFY_EVENTS)[number];

export type EngineNames = string | string[];

/** The name of one engine, or a list in which the later engines are fallbacks. */
export const engineNamesShape = either(
  { string: word, list: listOf(word, 1) },
  "must be an engine's name, or a list of them",
);

const positive = wholeNumber(1);
const PRICE = "must be the dollars for a million tokens, as a number";
const price = v.pipe(v.number(PRICE), v.minValue(0, PRICE), v.maxValue(1_000_000, PRICE));
const everyEngine = {
  model: key("The model to use when a unit names none.", word),
  prices: key(
    "What the engine's own model costs, in dollars for a million tokens.",
    fields({
      input: price,
      output: price,
      cacheRead: key("For input that is read from a cache; by default that of input.", price),
      cacheWrite: key("For input that is written to a cache; by default that of input.", price),
    }),
  ),
  concurrency: key("The most units at once, across all runs that share the database.", positive),
  timeoutMs: key(
    "A unit's time limit when it has none of its own; null for no limit.",
    either({ number: positive, null: v.null() }, "must be milliseconds or null"),
  ),
};
const modelEngine = fields({
  kind: v.literal("llm"),
  provider: key(
    `anthropic for the Messages API. Any other name means an OpenAI-compatible API, such as ${DIALECTS.join(", ")}.`,
    word,
  ),
  endpoint: key("The URL to post to, or the base URL that the vendor gives for SDKs.", word),
  apiKey: key(
    "The variable that holds the key, as $NAME. Never the key itself.",
    v.pipe(
      text,
      v.regex(
        /^(\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}|[A-Z]+(_[A-Z0-9]{1,16})+)$/,
        withFix(
          "must name a variable, and never hold a key",
          "Export the key as a variable, and write apiKey: $THAT_NAME.",
        ),
      ),
    ),
  ),
  ...everyEngine,
  temperature: key("The default for llm.temperature.", v.number("must be a number")),
  maxTokens: key("The default for llm.max_tokens.", positive),
  reasoningEffort: key("The default for llm.reasoning_effort.", word),
  enableThinking: key("The default for llm.enable_thinking.", flag),
  supportsJsonSchema: key("The default for llm.supports_json_schema.", flag),
  contextLength: key("The default for llm.context_length.", positive),
  extraParams: key("The default for llm.extra_params.", dictionary(v.any() as v.GenericSchema<Json>)),
});
const agentEngine = fields({
  kind: v.literal("agent"),
  platform: oneOf(PLATFORMS),
  bin: key("The program to run; by default the platform's name.", word),
  args: key("More arguments for it.", listOf(text)),
  ...everyEngine,
});
const pluginEngine = fields({
  kind: v.literal("plugin"),
  module: v.pipe(word, v.description("A JavaScript or TypeScript file that exports an Engine, relative to this one.")),
  bin: key("The program to run; by default the engine's name.", word),
  args: key("More arguments for it.", listOf(text)),
  ...everyEngine,
});

const notifier = fields({
  run: either(
    { string: word, list: listOf(text, 1) },
    withFix("must be a command", "Write a shell string or an argv list."),
  ),
  on: key("The changes to tell of; all by default.", listOf(oneOf(NOTIFY_EVENTS), 1)),
});

export const configShape = fields({
  engines: key("Engines by name.", dictionary(tagged({ llm: modelEngine, agent: agentEngine, plugin: pluginEngine }))),
  defaults: key(
    "What a workflow leaves unsaid.",
    fields({ engine: key("The engine for units that name none, or a list with its fallbacks.", engineNamesShape) }),
  ),
  workflow: key(
    "Settings for every workflow.",
    fields({
      caches: key("More names of ignored files and folders whose changes never matter to a rerun.", listOf(word)),
      judgeEngine: key("The engine for gates that name none, or a list with its fallbacks.", engineNamesShape),
      maxConcurrency: key("The most units in flight over one tree of runs.", positive),
      defaultMapConcurrency: key("The concurrency of a map that sets none.", positive),
    }),
  ),
  modelAliases: key(
    "For each alias, a model by engine name, then by platform or llm, then *.",
    dictionary(dictionary(word)),
  ),
  notify: key("Commands that are told when a run needs a person, or stops.", listOf(notifier)),
  sandbox: key("What every sandboxed unit may reach, beside what its workflow gives it.", sandboxSettingsShape),
  limits: key("Limits that can be changed.", fields({ mapItems: key("The most items in one map.", positive) })),
});

type Layer = v.InferInput<typeof configShape>;
export type Config = Required<Layer>;
export type EngineConfig = Config["engines"][string];
export type ModelEngineConfig = v.InferInput<typeof modelEngine>;

/** No message here repeats the URL, which may hold a key. */
function checkEndpoint({ endpoint, provider = "" }: ModelEngineConfig, at: Location): void {
  if (endpoint === undefined) {
    if (!Object.hasOwn(ENDPOINTS, provider))
      at.error("has no endpoint", "Add one, or set provider: anthropic or openai.");
    return;
  }
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    at.in("endpoint").error(
      "is not an http or https URL",
      "Write the full URL, such as http://127.0.0.1:11434/v1/chat/completions.",
    );
  } else if (url.username || url.password || /[?&](api[-_]?)?(key|token)=/i.test(url.search)) {
    at.in("endpoint").error("holds a credential, which would be stored with each run", "Use apiKey: $NAME instead.");
  }
}

/** Detects `--api-key value`, `--api-key=value`, and any key with a known prefix. */
function holdsCredential(args: string[]): boolean {
  return args.some((arg, index) => {
    const [, option = "", value = args[index + 1] ?? ""] = /^--([\w-]+)(?:=(.*))?$/.exec(arg) ?? [];
    return containsCredential(arg) || (!value.startsWith("-") && isNamedAsCredential(option, value));
  });
}

function checkAgent(engine: Exclude<EngineConfig, ModelEngineConfig>, at: Location): void {
  const { bin, args = [] } = engine;
  if (engine.kind === "agent" && engine.platform === "acp" && bin === undefined) {
    at.error("has no bin", "Name the agent's program, and give its ACP option in args.");
  }
  if (holdsCredential(args)) {
    const fix = "Export the key in the variable that the agent reads it from.";
    at.in("args").error("holds a credential, which would be stored with each run", fix);
  }
}

interface ConfigFile {
  /** The name to show in messages. */
  file: string;
  path: string;
  text: string;
}

function readLayer({ file, path, text: yaml }: ConfigFile, report: Report): { layer: Layer; root: Location }[] {
  const tree = parseYaml(yaml, new SourceFile(file, report, "CONFIG_INVALID"));
  if (!tree || tree.value === null) return [];
  const root = checkShape(tree, configShape);
  if (!root.hasValidType) return [];
  const layer = tree.value as Layer;
  for (const [name, engine] of Object.entries(layer.engines ?? {})) {
    if (engine.kind === "llm") checkEndpoint(engine, root.in("engines", name));
    else checkAgent(engine, root.in("engines", name));
    if (engine.kind === "plugin") engine.module = resolve(dirname(path), engine.module);
  }
  return [{ layer, root }];
}

/** Each file adds to the lists of those before it. */
function joined(settings: Config["sandbox"][]): Config["sandbox"] {
  const all: Record<string, string[]> = {};
  for (const [name, list = []] of settings.flatMap((each) => Object.entries(each)))
    all[name] = [...(all[name] ?? []), ...list];
  return all;
}

/**
 * Merges the files, with later ones winning. An engine or an alias is replaced whole, so one file's key is never sent
 * to another file's URL.
 */
export function readConfig(files: ConfigFile[], report: Report): Config {
  const layers = files.flatMap((each) => readLayer(each, report));
  const merged = <K extends keyof Layer>(section: K): Config[K] =>
    Object.fromEntries(layers.flatMap(({ layer }) => Object.entries(layer[section] ?? {}))) as Config[K];
  const config: Config = {
    engines: merged("engines"),
    defaults: merged("defaults"),
    workflow: merged("workflow"),
    modelAliases: merged("modelAliases"),
    sandbox: joined(layers.map(({ layer }) => layer.sandbox ?? {})),
    limits: merged("limits"),
    notify: layers.flatMap(({ layer }) => layer.notify ?? []),
  };
  if (report.errorCount > 0) return config;
  const names = [...Object.keys(config.engines), ...BUILT_IN_ENGINES];
  const checkName = (given: EngineNames | undefined, section: "defaults" | "workflow", setting: string): void => {
    const name = [given ?? []].flat().find((each) => !names.includes(each));
    if (name === undefined) return;
    const setter = layers.findLast(({ layer }) => setting in (layer[section] ?? {}));
    setter?.root.in(section, setting).error(`names ${quote(name)}, which is not an engine`, suggest(name, names));
  };
  checkName(config.defaults.engine, "defaults", "engine");
  checkName(config.workflow.judgeEngine, "workflow", "judgeEngine");
  return config;
}

import { PawlError } from "../../base/errors.ts";
import {
  BUILT_IN_ENGINES,
  type Config,
  type EngineConfig,
  type EngineNames,
  type ModelEngineConfig,
} from "../config.ts";
import { DEFAULT_MODEL_TIMEOUT_MS, MAX_ENGINES } from "../limits.ts";
import type { DriverEngine, Engine, EngineChoice, LlmSettings, ModelEngine } from "../plan.ts";
import { AGENTS, DIALECTS, TRAITS } from "../platforms.ts";
import type { Location } from "../source.ts";
import { quote, suggest } from "../words.ts";
import { endpointOf } from "./endpoints.ts";

/** Receives the errors and warnings about a choice of engine. */
type Reporter = Pick<Location, "error" | "warn">;

/** What the compiler needs to know about this machine and the command line. */
export interface Machine {
  config: Config;
  /** The value of `--engine`. It replaces the default engine, including the workflow's. */
  engine?: string | undefined;
  isInstalled(program: string): boolean;
  /** Returns whether the caller has a value in this variable. */
  isSet?(variable: string): boolean;
  /** Returns the SHA-256 of a plugin's text, or undefined if the file cannot be read. */
  digestOf(module: string): string | undefined;
  /** Returns why this machine has no sandbox and how to get one, or undefined if it has one. */
  lackOfSandbox(): { why: string; fix: string } | undefined;
  /** Returns the project's instructions for agents, from files such as AGENTS.md. */
  projectInstructions(): string | undefined;
  /** The plan is only to be checked or shown, so an engine that the machine lacks is no error. */
  forShowing?: boolean | undefined;
}

export interface EngineRequest {
  engine: EngineNames | undefined;
  model: string | undefined;
  llm?: LlmSettings | undefined;
  /** Null means no limit. */
  timeoutMs: number | null | undefined;
}

interface Named {
  name: EngineNames;
  at: Reporter;
}

const PLACEHOLDER_ENGINE: EngineConfig = { kind: "agent", platform: "claude" };

function modelEngine(config: ModelEngineConfig): ModelEngine {
  const { apiKey, concurrency } = config;
  return { kind: "llm", ...endpointOf(config), apiKeyVariable: apiKey?.replace(/[${}]/g, ""), concurrency };
}

function settingsOf(engine: ModelEngineConfig, requested: LlmSettings | undefined): LlmSettings | undefined {
  const settings = mergeSettings(
    {
      temperature: engine.temperature,
      max_tokens: engine.maxTokens,
      reasoning_effort: engine.reasoningEffort,
      enable_thinking: engine.enableThinking,
      supports_json_schema: engine.supportsJsonSchema,
      context_length: engine.contextLength,
      extra_params: engine.extraParams,
    },
    requested,
  );
  return Object.values(settings).some((value) => value !== undefined) ? settings : undefined;
}

export function mergeSettings(under: LlmSettings = {}, over: LlmSettings = {}): LlmSettings {
  const both = under.extra_params && over.extra_params && { ...under.extra_params, ...over.extra_params };
  return { ...under, ...over, ...(both && { extra_params: both }) };
}

export function engineNames(config: Config): string[] {
  return [...new Set([...Object.keys(config.engines), ...BUILT_IN_ENGINES])];
}

/** Resolves a configured engine with its own model and settings, outside any workflow. */
export function resolveEngine(name: string, machine: Machine): { engine: Engine; choice: EngineChoice } {
  const engines = new Engines(machine);
  const error = (message: string, fix?: unknown): never => {
    throw new PawlError("CONFIG_INVALID", `--engine ${message}`, { hint: String(fix) });
  };
  const choice = engines.choose({ engine: name, model: undefined, timeoutMs: undefined }, { error, warn() {} });
  return { engine: engines.used.get(name) as Engine, choice };
}

/** Resolves the engines that one plan asks for, and records the ones that it uses. */
export class Engines {
  readonly used = new Map<string, Engine>();
  readonly #machine: Machine;
  readonly #workflowDefault: Named | undefined;

  constructor(machine: Machine, workflowDefault?: Named) {
    this.#machine = machine;
    this.#workflowDefault = workflowDefault;
  }

  /** Returns an empty copy for a group, whose plan lists its own engines. */
  fork(): Engines {
    return new Engines(this.#machine, this.#workflowDefault);
  }

  choose(request: EngineRequest, at: Reporter): EngineChoice {
    const named = request.engine ?? this.#machine.engine;
    const { name, at: namedAt } = named === undefined ? this.#default(at) : { name: named, at };
    const [first, ...rest] = [...new Set([name].flat())] as [string, ...string[]];
    const choice = this.#choose(first, request, at, namedAt);
    if (rest.length === 0) return choice;
    // Fallbacks get the model only if it is an alias, because a model's name is specific to one engine.
    const model = Object.hasOwn(this.#machine.config.modelAliases, request.model ?? "") ? request.model : undefined;
    const fallbacks = rest.map((each) => this.#choose(each, { ...request, model }, at, namedAt));
    if ([first, ...rest].some((each) => this.kindOf(each) === "driver"))
      namedAt.error("lists the driver, which cannot be a fallback or have one", "Name it alone.");
    return { ...choice, fallbacks };
  }

  #choose(name: string, request: EngineRequest, at: Reporter, namedAt: Reporter): EngineChoice {
    const config = this.#find(name, namedAt);
    if (!this.used.has(name)) this.#use(name, config, namedAt);
    // The driver is the calling agent, so Pawl cannot choose its model.
    if (config.kind === "driver") return { name, timeoutMs: request.timeoutMs ?? undefined };
    const model = this.#model(request.model ?? config.model, name, config, at);
    const usual = config.kind === "llm" ? DEFAULT_MODEL_TIMEOUT_MS : null;
    const timeoutMs = [request.timeoutMs, config.timeoutMs, usual].find((ms) => ms !== undefined) ?? undefined;
    const llm = config.kind === "llm" ? settingsOf(config, request.llm) : undefined;
    // The configured prices apply only to the engine's own model.
    const isPriced = [undefined, config.model].includes(request.model) || model === config.model;
    const dialect = DIALECTS.find((each) => config.kind === "llm" && config.provider === each);
    return { name, model, llm, timeoutMs, prices: isPriced ? config.prices : undefined, dialect };
  }

  /** Returns the kind of a chosen engine, or undefined if the name is unknown and a placeholder was used. */
  kindOf(name: string): Engine["kind"] | undefined {
    return engineNames(this.#machine.config).includes(name) ? this.used.get(name)?.kind : undefined;
  }

  #default(at: Reporter): Named {
    if (this.#workflowDefault) return this.#workflowDefault;
    const { config, isInstalled, forShowing } = this.#machine;
    // Checking or showing a plan must not depend on which agents are installed.
    const name = config.defaults.engine ?? (forShowing ? AGENTS[0] : AGENTS.find(isInstalled));
    if (name === undefined && this.used.size === 0) {
      const fix =
        "Install Claude Code, Codex, OpenCode or Gemini CLI, or name a configured engine with --engine or with `defaults.engine` in pawl.yaml.";
      at.error("needs an engine; no default is set, and no agent is on PATH", fix, "NO_ENGINE");
    }
    return { name: name ?? AGENTS[0], at };
  }

  #find(name: string, at: Reporter): EngineConfig | DriverEngine {
    const { config, forShowing } = this.#machine;
    if (Object.hasOwn(config.engines, name)) return config.engines[name] as EngineConfig;
    const platform = AGENTS.find((agent) => agent === name);
    if (platform) return { kind: "agent", platform };
    if (name === "driver") return { kind: "driver" };
    const fix = `${suggest(name, engineNames(config))} Engines are defined in pawl.yaml.`;
    at.error(`names ${quote(name)}, which is not a configured engine`, fix, forShowing ? "warning" : "NO_ENGINE");
    return PLACEHOLDER_ENGINE;
  }

  #use(name: string, config: EngineConfig | DriverEngine, at: Reporter): void {
    if (this.used.size === MAX_ENGINES)
      at.error(`is one engine past the limit of ${MAX_ENGINES}`, "Use fewer engines.");
    if (config.kind === "plugin") {
      this.used.set(name, this.#plugin(name, config, at));
      return;
    }
    if (config.kind !== "agent") {
      this.used.set(name, config.kind === "llm" ? modelEngine(config) : config);
      return;
    }
    const { platform, bin = platform, args = [], concurrency } = config;
    this.used.set(name, { kind: "agent", platform, bin, args, concurrency });
    const variable = TRAITS[platform].billedKeys?.find((each) => this.#machine.isSet?.(each));
    if (variable === undefined || this.#machine.forShowing) return;
    at.warn(
      `runs on ${platform}, which will bill the key in $${variable} and not use its own log-in`,
      `To use the log-in, unset ${variable}.`,
    );
  }

  #plugin(name: string, config: EngineConfig & { kind: "plugin" }, at: Reporter): Engine {
    const { module: path, bin = name, args = [], concurrency } = config;
    const digest = this.#machine.digestOf(path);
    if (digest === undefined) {
      const code = this.#machine.forShowing ? "warning" : "NO_ENGINE";
      at.error(`runs on the engine ${quote(name)}, whose module ${path} cannot be read`, "Fix its `module`.", code);
    }
    return { kind: "agent", platform: "plugin", module: { path, digest: digest ?? "none" }, bin, args, concurrency };
  }

  #model(model: string | undefined, name: string, config: EngineConfig, at: Reporter): string | undefined {
    const { modelAliases } = this.#machine.config;
    const code = this.#machine.forShowing ? "warning" : "CONFIG_INVALID";
    if (model === undefined && config.kind === "llm") {
      at.error(`names no model, and the engine ${quote(name)} has none`, "Set `model` in one of the two.", code);
    }
    if (model === undefined || !Object.hasOwn(modelAliases, model)) return model;
    const models = modelAliases[model] as Record<string, string>;
    const key = [name, config.kind === "agent" ? config.platform : config.kind, "*"].find((each) =>
      Object.hasOwn(models, each),
    );
    if (key !== undefined) return models[key];
    const fix = `Add ${quote(name)} or "*" to that alias in the configuration.`;
    at.error(`uses the alias ${quote(model)}, which has no model for the engine ${quote(name)}`, fix, code);
    return model;
  }
}

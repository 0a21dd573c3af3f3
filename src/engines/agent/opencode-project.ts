// Reads the project's OpenCode settings for a read-only agent, which does not load them because they can run code.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Fields, fields } from "../lenient-json.ts";
import { readSettings } from "./jsonc.ts";

const FILES = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
const PLUGIN_FOLDERS = [".opencode/plugin", ".opencode/plugins"];
const MODEL_SETTINGS = ["model", "small_model", "provider", "enabled_providers", "disabled_providers"];

export interface Project {
  /** The project's models and providers. Without them OpenCode would fall back on another provider. */
  models: Fields;
  hasPlugins: boolean;
  /** The path of a settings file that could not be parsed. */
  unreadable?: string;
}

/** A provider's `npm` is code that OpenCode loads, and may be a file in the project. */
function withoutOwnCode(key: string, value: unknown): unknown {
  return key === "npm" && !/^@(ai-sdk|openrouter)\/[\w-]+$/.test(String(value)) ? undefined : value;
}

/** Finds these files from the repository's root down to the folder, so that the nearest comes last. */
function findAbove(folder: string, names: string[]): string[] {
  const isTop = existsSync(join(folder, ".git")) || dirname(folder) === folder;
  const own = names.map((name) => join(folder, name)).filter((path) => existsSync(path));
  return isTop ? own : [...findAbove(dirname(folder), names), ...own];
}

export function readProject(cwd: string): Project {
  const project: Project = { models: {}, hasPlugins: findAbove(cwd, PLUGIN_FOLDERS).length > 0 };
  const { models } = project;
  for (const path of findAbove(cwd, FILES)) {
    try {
      const settings = readSettings(path, withoutOwnCode);
      const provider = { ...fields(models.provider), ...fields(settings.provider) };
      for (const name of MODEL_SETTINGS) models[name] = settings[name] ?? models[name];
      models.provider = provider;
      project.hasPlugins ||= "plugin" in settings || "plugins" in settings;
    } catch {
      project.unreadable = path;
    }
  }
  return project;
}

import { parse, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { PawlError } from "../../base/errors.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import { checkName, type Workflow } from "../../kernel/index.ts";
import { checkKeys } from "../options.ts";
import { preparePlan, runPlan } from "./plans.ts";

export interface MarkdownOptions {
  /** By which workers know it. Default: the file's, less its ending. */
  name?: string;
  /** Where its commands and agents work, and where refs and `pawl.yaml` are looked up. Default: the current one. */
  folder?: string;
  /** Replaces the default engine. */
  engine?: string;
}

/** A file, or a ref such as `workflows/review`, as a workflow whose input is its params. Each start freezes it anew. */
export function markdown<Params extends object | undefined = JsonObject | undefined, Output = Json>(
  file: string | URL,
  options: MarkdownOptions = {},
): Workflow<unknown, Output, Params> {
  checkKeys("markdown", options, ["name", "folder", "engine"]);
  const target = file instanceof URL ? fileURLToPath(file) : file;
  if (typeof target !== "string" || target === "")
    throw new PawlError("OPTION_INVALID", "markdown needs the path, the URL or the ref of a workflow");
  const { name = parse(target).name, engine } = options;
  const folder = resolve(options.folder ?? ".");
  return {
    name: checkName("A workflow's name", name),
    prepare: (params) => preparePlan(target, params, { folder, engine }),
    body: runPlan as Workflow<unknown, Output>["body"],
  };
}

/** Among `workflows`, it lets this process's workers take `pawl run --queue` and the items of a map with a `queue`. */
export const markdownRuns: Workflow<unknown, unknown, never> = { name: FLOW, body: runPlan };

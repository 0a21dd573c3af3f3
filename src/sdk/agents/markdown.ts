import { parse, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { PawlError } from "../../base/errors.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import { checkName, type Workflow } from "../../kernel/index.ts";
import { checkKeys } from "../options.ts";
import { preparePlan, runPlan } from "./plans.ts";

/** The options of `markdown`. */
export interface MarkdownOptions {
  /** The name by which workers know the workflow. The default is the file's name without its extension. */
  name?: string;
  /**
   * The folder in which commands and agents work, and from which refs and `pawl.yaml` are looked up. The default is the
   * current folder.
   */
  folder?: string;
  /** The engine for prompts that name none, in place of the configured default. */
  engine?: string;
}

/**
 * Turns a Markdown file, or a ref such as `workflows/review`, into a workflow whose input is its params. Each start
 * reads the source again and freezes it into that run's plan.
 *
 * @example
 * const review = markdown<{ base: string }>("review.md");
 * const findings = await pawl.run(review, { base: "main" });
 */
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

/**
 * List this in `workflows` to let this process's workers take the runs of `pawl run --queue`, and the items of a map
 * that has a `queue`.
 *
 * @example
 * const pawl = await open({ database, workflows: [markdownRuns] });
 * pawl.worker({ queues: ["builds"] });
 */
export const markdownRuns: Workflow<unknown, unknown, never> = { name: FLOW, body: runPlan };

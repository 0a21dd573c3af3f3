import { createRequire } from "node:module";
import { resolve } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { FLOW } from "../../flow/input.ts";
import type { Workflow } from "../../kernel/index.ts";
import { isWorkflow } from "../api/define.ts";
import { isFile } from "../sources/files.ts";

/** The workflows that modules export, by themselves or in lists. Node 20 cannot load TypeScript, and jiti can. */
export async function loadWorkflows(cwd: string, modules: string[]): Promise<Workflow[]> {
  if (modules.length === 0) return [];
  const { createJiti } = createRequire(import.meta.url)("jiti") as typeof import("jiti");
  const loader = createJiti(resolve(cwd, "worker"), { fsCache: false, interopDefault: false });
  const workflows = new Set<Workflow>();
  for (const module of modules) {
    const path = resolve(cwd, module);
    if (!isFile(path)) throw new PawlError("NOT_FOUND", `There is no file ${path}`);
    if (/\.(md|ya?ml)$/.test(path)) {
      throw new PawlError("USAGE", `${module} is not a JavaScript or TypeScript module`, {
        hint: `A worker serves every Markdown run and task on its queue. Submit one with: pawl run ${module} --queue default`,
      });
    }
    const exported = await loader.import(path).catch((cause) => {
      throw new PawlError("MODULE_FAILED", `${module} could not be loaded: ${messageOf(cause)}`, { cause });
    });
    const found = [exported, ...Object.values(Object(exported))].flat().filter(isWorkflow);
    if (found.length === 0) {
      throw new PawlError("MODULE_FAILED", `${module} exports no workflow`, {
        hint: "Export what defineWorkflow returns, or a list of such workflows.",
      });
    }
    for (const workflow of found) if (workflow.name !== FLOW) workflows.add(workflow);
  }
  return [...workflows];
}

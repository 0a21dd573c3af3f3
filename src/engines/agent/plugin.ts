// An engine that the user wrote. Its module runs in Pawl's own process, and the agent that it starts runs as any other.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { messageOf, PawlError } from "../../base/errors.ts";
import { sha256 } from "../../base/json.ts";
import type { AgentEngine } from "../../plan/plan.ts";
import { fields } from "../lenient-json.ts";
import type { Adapter } from "./adapter.ts";

const loaded = new Map<string, Promise<Adapter>>();

function unusable(path: string, why: string, hint: string): PawlError {
  return new PawlError("PLUGIN_FAILED", `The engine in ${path} ${why}`, { hint });
}

async function evaluate(path: string, digest: string): Promise<Adapter> {
  let exported: unknown;
  try {
    const text = readFileSync(path, "utf8");
    // A unit may have written to the file, and what is in it would run outside the sandbox.
    if (sha256(text) !== digest)
      throw unusable(path, "has changed since the run began", "Put it back and resume, or use `pawl rerun`.");
    // Node 20 cannot load TypeScript, and jiti can.
    const { createJiti } = createRequire(import.meta.url)("jiti") as typeof import("jiti");
    const loader = createJiti(path, { fsCache: false, moduleCache: false, interopDefault: false });
    exported = fields(await loader.evalModule(text, { filename: path, async: true, forceTranspile: true })).default;
  } catch (error) {
    if (error instanceof PawlError) throw error;
    throw unusable(path, `could not be loaded: ${messageOf(error)}`, "Fix the module, then use `pawl rerun`.");
  }
  const { title, launch, events } = fields(exported);
  if (typeof title === "string" && typeof launch === "function" && typeof events === "function")
    return exported as Adapter;
  const hint = "Export by default an object with `title`, `launch` and `events`, then use `pawl rerun`.";
  throw unusable(path, "does not export an Engine", hint);
}

export function loadPlugin(module: AgentEngine["module"]): Promise<Adapter> {
  const { path, digest } = module as NonNullable<typeof module>;
  const key = `${digest} ${path}`;
  const loading = loaded.get(key) ?? evaluate(path, digest);
  loaded.set(key, loading);
  loading.catch(() => loaded.delete(key));
  return loading;
}

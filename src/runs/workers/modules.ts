import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import type { Jiti } from "jiti";
import { messageOf, PawlError } from "../../base/errors.ts";
import { FLOW } from "../../flow/input.ts";
import type { Workflow } from "../../kernel/index.ts";
import { isWorkflow } from "../../kernel/index.ts";
import { isFile } from "../../project/files.ts";
import { OPENED, type Storage } from "../storage.ts";

export interface Modules {
  workflows: Workflow[];
  exportsMarkdownRuns: boolean;
  storage: Storage;
}

/** Returns the workflows that a module exports, and the storage options that it passed to `open` as it loaded. */
async function load(loader: Jiti, cwd: string, module: string): Promise<{ found: Workflow[]; storages: Storage[] }> {
  const path = resolve(cwd, module);
  if (!isFile(path)) throw new PawlError("NOT_FOUND", `There is no file ${path}`);
  if (/\.(md|ya?ml)$/.test(path)) {
    throw new PawlError("USAGE", `${module} is not a JavaScript or TypeScript module`, {
      hint: `A worker serves every Markdown run and task on its queue. Submit one with: pawl run ${module} --queue default`,
    });
  }
  const storages: Storage[] = [];
  const opened = (storage: unknown): unknown => storages.push(storage as Storage);
  subscribe(OPENED, opened);
  const exported = await loader
    .import(path)
    .catch((cause) => {
      throw new PawlError("MODULE_FAILED", `${module} could not be loaded: ${messageOf(cause)}`, { cause });
    })
    .finally(() => unsubscribe(OPENED, opened));
  const found = [exported, ...Object.values(Object(exported))].flat().filter(isWorkflow);
  if (found.length > 0) return { found, storages: [...storages, Object(exported)] };
  throw new PawlError("MODULE_FAILED", `${module} exports no workflow`, {
    hint: "Export what defineWorkflow returns, or a list of such workflows.",
  });
}

function agreedOn<Key extends keyof Storage>(key: Key, storages: Storage[]): Storage[Key] {
  const [first, other] = new Set(storages.flatMap((storage) => storage[key] ?? []));
  if (other === undefined) return first as Storage[Key];
  throw new PawlError("MODULE_FAILED", `The modules ask for more than one ${key}, and a worker has one`, {
    hint: "Have them all use the same value, or start a worker for each.",
  });
}

function storageOf(storages: Storage[]): Storage {
  const [tablePrefix, serializer] = [agreedOn("tablePrefix", storages), agreedOn("serializer", storages)];
  if (serializer === undefined || [serializer.stringify, serializer.parse].every((each) => typeof each === "function"))
    return { tablePrefix, serializer };
  throw new PawlError("MODULE_FAILED", "The `serializer` that a module exports has no `stringify` and `parse`", {
    hint: "Export the one that `open` is given, or give this export another name.",
  });
}

/** Loads the workflows that the modules export, alone or in lists, and their storage options. */
export async function loadModules(cwd: string, modules: string[]): Promise<Modules> {
  if (modules.length === 0) return { workflows: [], exportsMarkdownRuns: false, storage: {} };
  // Node 20 cannot load TypeScript, and jiti can.
  const { createJiti } = createRequire(import.meta.url)("jiti") as typeof import("jiti");
  const loader = createJiti(resolve(cwd, "worker"), { fsCache: false, interopDefault: false });
  const loaded = [];
  for (const module of modules) loaded.push(await load(loader, cwd, module));
  const all = [...new Set(loaded.flatMap(({ found }) => found))];
  return {
    workflows: all.filter(({ name }) => name !== FLOW),
    exportsMarkdownRuns: all.some(({ name }) => name === FLOW),
    storage: storageOf(loaded.flatMap(({ storages }) => storages)),
  };
}

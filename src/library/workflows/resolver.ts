import { realpathSync } from "node:fs";
import { basename, dirname, extname, join, resolve, sep } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import type { Asset, AssetKind, Attachment, EnvFile, File, Resolver } from "../../plan/resolver.ts";
import { nearest, quote } from "../../plan/words.ts";
import { type Caller, isFile, labelOf, readText } from "../../project/files.ts";
import { homeFolders, projectRoot } from "../../project/home.ts";
import { readSource } from "../../secrets/sources.ts";
import { Catalog } from "../catalog.ts";
import { entriesOf } from "../disk.ts";
import { refuseGitHubWorkflow } from "../github-workflows.ts";
import { attachmentOf } from "../operations/attachment.ts";
import { rootsOf } from "../operations/roots.ts";
import { parseRef } from "../refs.ts";
import { builtinBundle } from "./builtin.ts";

/** The folders of a bundle, and the endings that a ref leaves off. */
const FOLDERS = new Map<string, { kind: AssetKind; endings: string[] }>([
  ["workflows", { kind: "workflow", endings: [".md", ".yml", ".yaml"] }],
  ["tasks", { kind: "task", endings: [".yml", ".yaml"] }],
  ["commands", { kind: "command", endings: [".md"] }],
  ["scripts", { kind: "script", endings: [] }],
]);

function kindOf(path: string): AssetKind {
  if (/\.ya?ml$/i.test(path)) return "task";
  if (!/\.(md|markdown)$/i.test(path)) return "script";
  return basename(dirname(path)) === "commands" ? "command" : "workflow";
}

/**
 * Returns the folders of the bundles that a file may belong to: the one above its `workflows/` or `tasks/`, or else its
 * own folder.
 */
function bundlesOf({ path }: File): string[] {
  const folders = dirname(path).split(sep);
  const index = folders.findLastIndex((name) => name === "workflows" || name === "tasks");
  const above = index < 0 ? [] : [folders.slice(0, index).join(sep) || sep];
  return index === folders.length - 1 ? above : [...above, dirname(path)];
}

/** Finds assets on disk, and remembers what it read. */
export class DiskResolver implements Resolver {
  readonly #caller: Caller;
  readonly #texts = new Map<string, string>();
  #openedCatalog: Catalog | undefined;

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  /** Returns the paths of the files that were read, in order. */
  get sources(): string[] {
    return [...this.#texts.keys()];
  }

  /** Resolves what a command line names: a file, a ref, or the bare name of a workflow. */
  target(target: string): Asset {
    const { cwd } = this.#caller;
    const path = resolve(cwd, target);
    if (isFile(path)) return this.#asset(path, kindOf(path) === "task" ? "task" : "workflow");
    const ref = target.replace(/^([\w.-]+\/\/)?([^/.]*)$/, "$1workflows/$2");
    if (/^([\w.-]+\/\/|(workflows|tasks)\/)/.test(ref)) return this.#runnable(this.#findRef(ref, [cwd]), target);
    const message = statOf(path) ? `${quote(target)} is not a file` : `There is no file ${quote(target)}`;
    throw this.#notFound(message, target, [path], "Name a file, workflows/<name> or tasks/<name>.");
  }

  find(ref: string, from: File): Asset {
    if (FOLDERS.has(ref.split("/")[0] as string) || /^[\w.-]+\/\//.test(ref))
      return this.#findRef(ref, bundlesOf(from));
    const base = resolve(dirname(from.path), ref);
    const path = [base, `${base}.md`].find(isFile);
    if (path) return this.#asset(path, kindOf(path));
    const hint = "Write workflows/<name>, tasks/<name>, commands/<name>, scripts/<file>, or a path from this file.";
    throw this.#notFound(`There is no file ${quote(ref)} beside ${from.label}`, ref, [base], hint);
  }

  /** Links in the path are not resolved, because a mounted secret is rotated by repointing a link. */
  findEnv(ref: string, from: File): EnvFile {
    const { bundle: name, id } = parseRef(ref);
    const folders = name === undefined ? this.bundles(from) : this.#foldersOf(name);
    const { path, bundle } = this.#locate(id, folders, { kind: "env file", endings: [".env"] });
    const isAdded = this.isAdded({ path: realpathSync.native(bundle), label: ref });
    const variables = isAdded ? readSource({ from: path, bundles: [], except: [] }).variables : undefined;
    return { path, bundles: this.#withShared([bundle]), addedNames: variables?.map(([variable]) => variable) };
  }

  attachment(ref: string, from: File): Attachment {
    const full = ref.includes("/") ? ref : `skills/${ref}`;
    const asset = this.#catalog.find(full, this.#catalog.bundleOf(from.path));
    return attachmentOf(asset, parseRef(full).heading, projectRoot(this.#caller.cwd));
  }

  isAdded({ path }: File): boolean {
    return this.#catalog.bundleOf(path)?.origin === "added";
  }

  bundles(from: File): string[] {
    return this.#withShared(bundlesOf(from));
  }

  read(file: File): string {
    const text = this.#texts.get(file.path) ?? readText(file);
    this.#texts.set(file.path, text);
    return text;
  }

  get #catalog(): Catalog {
    this.#openedCatalog ??= new Catalog(rootsOf(this.#caller));
    return this.#openedCatalog;
  }

  #foldersOf(name: string): string[] {
    const { root } = this.#catalog.bundle(name);
    return [join(root, ".pawl"), root];
  }

  #runnable(asset: Asset, target: string): Asset {
    if (asset.kind === "workflow") refuseGitHubWorkflow(asset.path, target);
    if (asset.kind === "workflow" || asset.kind === "task") return asset;
    throw new PawlError("WORKFLOW_INVALID", `${quote(target)} is a ${asset.kind}, which only a step can use`, {
      hint: `Write it in a step or a task as: uses: ${target}`,
    });
  }

  #withShared(own: string[]): string[] {
    const { cwd, env } = this.#caller;
    return [...new Set([...own, join(projectRoot(cwd), ".pawl"), homeFolders(env).config])];
  }

  /** Looks in the native folders first, since that needs no scan of the project. What ships with Pawl comes last. */
  #findRef(ref: string, own: string[]): Asset {
    const { bundle, id } = parseRef(ref);
    const folder = FOLDERS.get(id.split("/")[0] as string);
    if (!folder) {
      throw new PawlError("WORKFLOW_INVALID", `${quote(ref)} is not a workflow, a task, a command or a script`, {
        hint: "Attach any other asset to a prompt with `skills`.",
      });
    }
    if (bundle !== undefined) return { ...this.#asset(this.#catalog.find(ref).path, folder.kind), label: ref };
    try {
      return this.#asset(this.#locate(ref, this.#withShared(own), folder).path, folder.kind);
    } catch (error) {
      const asset = this.#catalog.lookUp(ref);
      if (asset) return { ...this.#asset(asset.path, folder.kind), label: asset.ref };
      const builtin = builtinBundle();
      const path = builtin && [...folder.endings, ""].map((ending) => join(builtin, ref) + ending).find(isFile);
      if (path) return { ...this.#asset(path, folder.kind), label: ref };
      throw error;
    }
  }

  #locate(
    ref: string,
    bundles: string[],
    { kind, endings }: { kind: string; endings: string[] },
  ): { path: string; bundle: string } {
    const [first = "", ...parts] = ref.split("/");
    if (parts.includes("..")) {
      throw new PawlError("WORKFLOW_INVALID", `The ref ${quote(ref)} leaves its folder`, {
        hint: "Start a path with ./ or ../.",
      });
    }
    for (const bundle of bundles) {
      const path = [...endings, ""].map((ending) => join(bundle, ref) + ending).find(isFile);
      if (path) return { path, bundle };
    }
    const folders = bundles.map((bundle) => labelOf(join(bundle, first), this.#caller.cwd)).join(", ");
    const bases = [...bundles, builtinBundle() ?? []].flat().map((bundle) => join(bundle, ref));
    throw this.#notFound(
      `There is no ${kind} ${quote(ref)}`,
      ref,
      bases,
      this.#catalog.fetchHint() ?? `Put it in one of: ${folders}.`,
    );
  }

  #asset(path: string, kind: AssetKind): Asset {
    // A workflow in YAML goes to the task compiler, whose error names that format.
    const readAs = kind === "workflow" && kindOf(path) === "task" ? "task" : kind;
    return { kind: readAs, path: realpathSync.native(path), label: labelOf(path, this.#caller.cwd) };
  }

  /** `tried` holds the paths that were looked for. The files beside them are used to suggest a name. */
  #notFound(message: string, ref: string, tried: string[], hint: string): PawlError {
    const names = tried.flatMap((path) => entriesOf(dirname(path)).map(({ name }) => name));
    const name = basename(ref);
    const near = nearest(name, extname(name) ? names : names.map((each) => each.replace(/\.(md|ya?ml|env)$/, "")));
    const guess = near && near !== name ? `Did you mean ${ref.slice(0, ref.lastIndexOf(name))}${near}? ` : "";
    return new PawlError("NOT_FOUND", message, { hint: guess + hint });
  }
}

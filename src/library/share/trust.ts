import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { sha256 } from "../../base/json.ts";
import type { Roots } from "../bundles.ts";
import { isWithin, orUndefined, realPathOf, resolved } from "../disk.ts";
import { lockedBundles, storeOf } from "./added.ts";

/**
 * The files that a plan takes from one added bundle or from the project's configuration. The user trusts them as a
 * whole.
 */
export interface TrustItem {
  bundle: string;
  source: string | undefined;
  /** An env file or a secret has no text here. */
  files: { name: string; text?: string }[];
  /** A hash of the names and the content of all those files. */
  digest: string;
}

/** A workflow, task, command or script in a plan, and the file that names it. */
export interface Use {
  path: string;
  from: string | undefined;
}

/** An asset that the file `from` attaches to a prompt. */
export interface Attached {
  ref: string;
  text: string;
  from: string;
}

/** The files of a plan, by their real paths. */
interface PlanFiles {
  /** The texts as they were frozen, so that the user trusts exactly what runs. */
  texts: Map<string, string>;
  /** Each use comes after the file that names it. Assets that are only attached to a prompt are not included. */
  uses: Use[];
  attached: Attached[];
  /**
   * The env files and secrets, which are read at dispatch. They need trust because a variable such as PATH decides what
   * runs.
   */
  variables: string[];
}

/** Splits a path inside the store into the bundle's name, the version's folder and the rest. */
function inStore(roots: Roots, path: string): { name: string; root: string; rest: string } | undefined {
  const store = realPathOf(storeOf(roots));
  if (!store || !isWithin(path, store)) return undefined;
  const [name = "", pin = "", ...rest] = relative(store, path).split(sep);
  return { name, root: join(store, name, pin), rest: rest.join(sep) };
}

/**
 * A run or a schedule stores a path into the bundle version that it began with. This returns the same file in the
 * current version.
 */
export function followUpdates(roots: Roots, path: string): string {
  const old = isAbsolute(path) ? inStore(roots, path) : undefined;
  const now = old && lockedBundles(roots).find(({ name }) => name === old.name);
  return now ? join(now.root, old.rest) : path;
}

export function trustItemsOf(roots: Roots, { texts, uses, attached, variables }: PlanFiles): TrustItem[] {
  const locked = lockedBundles(roots).map((bundle) => ({ ...bundle, root: resolved(bundle.root) }));
  const project = resolved(roots.project);
  // A user who works inside a bundle's own folder is its author, and need not trust it.
  const others = locked.filter(({ root }) => !isWithin(project, root));
  const owners = uses.flatMap(
    ({ path }) => inStore(roots, path) ?? others.find(({ root }) => isWithin(path, root)) ?? [],
  );
  return [...new Map(owners.map(({ root, name }) => [root, name]))].map(([root, bundle]) => {
    const taken = new Set([...texts.keys(), ...variables].filter((path) => isWithin(path, root)));
    // A path or a link in the bundle may lead to a file that is neither the bundle's nor the project's.
    for (const { path, from = "" } of uses) if (taken.has(from) && !isWithin(path, project)) taken.add(path);
    // Text that the bundle's workflows attach from added bundles needs trust too, because it is part of their
    // instructions.
    const prose = attached.filter(({ ref, from }) => taken.has(from) && !/^(project|user)\/\//.test(ref));
    const parts = [
      ...[...taken].map((path) => ({ name: `${bundle}//${relative(root, path)}`, text: texts.get(path), path })),
      ...new Map(prose.map(({ ref, text }) => [ref + text, { name: ref, text, path: "" }])).values(),
    ];
    const hashes = parts.map(
      ({ name, text, path }) => `${sha256(text ?? orUndefined(() => readFileSync(path, "latin1")) ?? "")} ${name}`,
    );
    return {
      bundle,
      source: locked.find((each) => each.root === root)?.source,
      files: parts.map(({ name, text }) => ({ name, text })),
      digest: sha256(JSON.stringify(hashes.sort())),
    };
  });
}

// Trust is stored in the user's state folder and never in a project, so that a clone cannot bring it along.
function markerPathOf({ state }: Roots, { digest }: TrustItem): string {
  return join(state, "trusted", digest);
}

export function isTrusted(roots: Roots, item: TrustItem): boolean {
  return existsSync(markerPathOf(roots, item));
}

export function trust(roots: Roots, item: TrustItem): void {
  mkdirSync(join(roots.state, "trusted"), { recursive: true, mode: 0o700 });
  writeFileSync(markerPathOf(roots, item), "");
}

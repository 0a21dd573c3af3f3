import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { sha256 } from "../../base/json.ts";
import type { Roots } from "../bundles.ts";
import { isWithin, orUndefined, realPathOf, resolved } from "../disk.ts";
import { lockedBundles, storeOf } from "./added.ts";

/** What a plan takes from one added bundle. */
export interface TrustItem {
  bundle: string;
  source: string | undefined;
  /** An env file or a secret has no text here. */
  files: { name: string; text?: string }[];
  /** Stands for the name and the content of every one of those files. */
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
  /** As they were frozen, so that what is allowed is what runs. */
  texts: Map<string, string>;
  /** Each after the file that names it. What is only attached to a prompt is not among them. */
  uses: Use[];
  attached: Attached[];
  /** Read at dispatch. A variable such as PATH decides what runs as much as a command does. */
  variables: string[];
}

/** The bundle's name, its folder and the rest, for a path into any version of a bundle that was ever fetched. */
function inStore(roots: Roots, path: string): { name: string; root: string; rest: string } | undefined {
  const store = realPathOf(storeOf(roots));
  if (!store || !isWithin(path, store)) return undefined;
  const [name = "", pin = "", ...rest] = relative(store, path).split(sep);
  return { name, root: join(store, name, pin), rest: rest.join(sep) };
}

/** A run or a schedule remembers a file of the version that it began with. This is that file in today's version. */
export function followUpdates(roots: Roots, path: string): string {
  const old = isAbsolute(path) ? inStore(roots, path) : undefined;
  const now = old && lockedBundles(roots).find(({ name }) => name === old.name);
  return now ? join(now.root, old.rest) : path;
}

export function trustItemsOf(roots: Roots, { texts, uses, attached, variables }: PlanFiles): TrustItem[] {
  const locked = lockedBundles(roots).map((bundle) => ({ ...bundle, root: resolved(bundle.root) }));
  const project = resolved(roots.project);
  // Someone who works inside a bundle's own folder is its author.
  const others = locked.filter(({ root }) => !isWithin(project, root));
  const owners = uses.flatMap(
    ({ path }) => inStore(roots, path) ?? others.find(({ root }) => isWithin(path, root)) ?? [],
  );
  return [...new Map(owners.map(({ root, name }) => [root, name]))].map(([root, bundle]) => {
    const taken = new Set([...texts.keys(), ...variables].filter((path) => isWithin(path, root)));
    // A path or a link in the bundle may lead to a file that is neither the bundle's nor the project's.
    for (const { path, from = "" } of uses) if (taken.has(from) && !isWithin(path, project)) taken.add(path);
    // What the bundle's workflows attach from bundles is as much their instructions as their own prose is.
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

// Kept with the user's state, and never in a project: no clone can bring it along.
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

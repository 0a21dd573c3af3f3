// The file system that a sandbox sees on Linux: the machine's own, read-only, with these mounts over it.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { statOf } from "../../base/files.ts";
import { withoutCredentials } from "../credentials.ts";
import { isWithin, realPathOf, textIn } from "../paths.ts";
import type { AgentHome, Policy } from "../policy.ts";

export type Mount =
  | { kind: "read" | "write"; at: string; from: string }
  /** An empty folder that cannot be written. */
  | { kind: "empty"; at: string }
  | { kind: "link"; at: string; to: string };

/** Other programs keep their sockets and scratch files here, so each sandbox has its own. */
const TEMPORARY = ["/tmp", "/var/tmp"];
const RUNTIME = "/run";
const MAX_COPY_BYTES = 16 * 2 ** 20;

function existing(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => realPathOf(path) ?? []))];
}

function bound(kind: "read" | "write", paths: string[]): Mount[] {
  return existing(paths).map((at) => ({ kind, at, from: at }));
}

export function makeFolders(paths: string[]): string[] {
  for (const path of paths) if (!fs.existsSync(path)) fs.mkdirSync(path, { recursive: true, mode: 0o700 });
  return paths;
}

/**
 * Exposes paths that lie in /tmp or /run. In /tmp the whole top folder is exposed, so that a program finds its
 * libraries.
 */
function shown(paths: string[]): Mount[] {
  const spellings = paths.flatMap((path) => (fs.existsSync(path) ? [path, realPathOf(path) as string] : []));
  return [...new Set(spellings)].flatMap((path): Mount[] => {
    const root = TEMPORARY.find((folder) => path.startsWith(`${folder}/`));
    const at = root ? join(root, path.slice(root.length + 1).split("/")[0] as string) : path;
    if (!root && !path.startsWith(`${RUNTIME}/`)) return [];
    const to = realPathOf(at) as string;
    return [to === at ? { kind: "read", at, from: at } : { kind: "link", at, to }];
  });
}

/** Lists the host's Unix sockets. They must be masked, because a read-only mount does not prevent connecting to one. */
function hostSockets(): string[] {
  const listed = fs.readFileSync("/proc/net/unix", "utf8").matchAll(/^(?:\S+ +){7}(\/.*)$/gm);
  return [...new Set(Array.from(listed, ([, path]) => path as string))].filter((path) => statOf(path)?.isSocket());
}

/** The mounts that make a private copy of an agent's home. */
function homeMounts({ path, state, scratch = [], seeds = {} }: AgentHome, copy: string): Mount[] {
  makeFolders([copy, path, ...state.filter((name) => name.endsWith("/")).map((name) => join(path, name))]);
  const at = realPathOf(path) as string;
  const sources = { ...seeds, ...Object.fromEntries(fs.readdirSync(at).map((name) => [name, join(at, name)])) };
  const entries = Object.entries(sources).flatMap(([name, source]): Mount[] => {
    const from = realPathOf(source);
    const stats = from === undefined ? undefined : statOf(from);
    if (!from || !stats || scratch.includes(name)) return [];
    if (state.includes(name) || state.includes(`${name}/`)) return [{ kind: "write", at: join(at, name), from }];
    // Databases are not copied, since a copy of one that is in use could be corrupt.
    if (stats.isFile() && stats.size <= MAX_COPY_BYTES && !/\.(sqlite|db)(-\w+)?$/.test(name))
      fs.copyFileSync(from, join(copy, name), fs.constants.COPYFILE_FICLONE);
    return stats.isDirectory() ? [{ kind: "read", at: join(at, name), from }] : [];
  });
  return [{ kind: "write", at, from: copy }, ...entries];
}

function scrubbed(paths: string[], scratch: string): Mount[] {
  return existing(paths).flatMap((at, index): Mount[] => {
    const text = textIn(at);
    const from = join(scratch, `settings-${index}`);
    if (withoutCredentials(text) === text) return [];
    fs.writeFileSync(from, withoutCredentials(text));
    return [{ kind: "read", at, from }];
  });
}

/** Returns the deepest mount that contains the path. Of two mounts at the same path, the later one wins. */
function coveringMount(mounts: Mount[], path: string): Mount | undefined {
  return mounts
    .filter(({ at }) => isWithin(path, at))
    .reduce<Mount | undefined>((best, each) => (best && best.at.length > each.at.length ? best : each), undefined);
}

function isSeenAsItIs(mounts: Mount[], path: string): boolean {
  const mount = coveringMount(mounts, path);
  return !mount || ("from" in mount && mount.from === mount.at);
}

/**
 * Mounts each writable folder above a hidden path on itself, because a mount point cannot be renamed. Otherwise a unit
 * could rename `.pawl`, and the next sandbox would show the secrets under their new path.
 */
function pinParents(mounts: Mount[], hidden: string): Mount[] {
  const parent = dirname(hidden);
  const mount = coveringMount(mounts, parent);
  if (mount?.kind !== "write" || mount.from !== mount.at || mount.at === parent) return [];
  return [{ kind: "write", at: parent, from: parent }, ...pinParents(mounts, parent)];
}

/** Plans the mounts. `scratch` is removed with the sandbox, and `git` holds the mounts of the private git folder. */
export function planMounts(policy: Policy, workspace: string, scratch: string, git: Mount[]): Mount[] {
  const nothing = join(scratch, "nothing");
  fs.writeFileSync(nothing, "", { mode: 0o400 });
  const hiding = (at: string): Mount =>
    statOf(at)?.isDirectory() ? { kind: "empty", at } : { kind: "read", at, from: nothing };
  const temporary = existing(TEMPORARY).map((at, index): Mount => {
    const [from] = makeFolders([join(scratch, `tmp-${index}`)]) as [string];
    return { kind: "write", at, from };
  });
  const write = makeFolders(policy.write);
  const mounts: Mount[] = [
    ...temporary,
    ...existing([RUNTIME]).map(hiding),
    ...shown([...policy.show, ...policy.read, ...write, workspace]),
    ...bound(policy.isReadonly ? "read" : "write", [workspace]),
  ];
  mounts.push(...bound("write", write));
  const granted = existing([...policy.read, ...write, workspace]);
  const isHidable = (path: string): boolean => !granted.includes(path) && isSeenAsItIs(mounts, path);
  for (const at of existing(policy.hide).sort()) if (isHidable(at)) mounts.push(...pinParents(mounts, at), hiding(at));
  mounts.push(...scrubbed(existing(policy.scrub).filter(isHidable), scratch));
  mounts.push(...policy.homes.flatMap((home, index) => homeMounts(home, join(scratch, `home-${index}`))));
  for (const at of existing(policy.read).sort()) {
    if (coveringMount(mounts, at)?.kind === "empty" || temporary.includes(coveringMount(mounts, at) as Mount))
      mounts.push({ kind: "read", at, from: at });
  }
  mounts.push(...bound("read", makeFolders(policy.protect)), ...git);
  mounts.push(...existing(hostSockets()).filter(isHidable).map(hiding));
  return mounts;
}

/** Returns bubblewrap's arguments, ordered so that each mount follows those of its parent folders. */
export function mountArguments(mounts: Mount[]): string[] {
  const ordered = [...new Map(mounts.map((mount) => [mount.at, mount])).values()].sort(
    (a, b) => a.at.length - b.at.length,
  );
  const each = ordered.flatMap((mount) => {
    if (mount.kind === "empty") return ["--tmpfs", mount.at];
    if (mount.kind === "link") return ["--symlink", mount.to, mount.at];
    return [mount.kind === "read" ? "--ro-bind" : "--bind", mount.from, mount.at];
  });
  const sealed = ordered.flatMap(({ kind, at }) => (kind === "empty" ? ["--remount-ro", at] : []));
  return ["--ro-bind", "/", "/", ...each, "--dev", "/dev", "--proc", "/proc", ...sealed];
}

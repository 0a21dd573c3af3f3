// The sandbox on macOS. Seatbelt filters calls and has no mounts or namespaces, so git works in its real folder, where
// only these entries can be written, and ports are the machine's.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../../workspace/git/repository.ts";
import { realPathOf } from "../paths.ts";
import type { Policy } from "../policy.ts";

const GIT_WRITES =
  "(objects/([0-9a-f][0-9a-f]|pack|tmp_)|refs/heads/|logs/|(index|HEAD|ORIG_HEAD|AUTO_MERGE|MERGE_[A-Z]+|COMMIT_EDITMSG|packed-refs[.]lock)([.]lock)?$)";

/** Programs need these services to look up users, to log, and to check certificates. */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.opendirectoryd.membership",
  "com.apple.system.notification_center",
  "com.apple.system.logger",
  "com.apple.logd",
  "com.apple.bsd.dirhelper",
  "com.apple.trustd.agent",
  "com.apple.FSEvents",
];

const subpaths = (paths: string[]): string =>
  paths.map((path) => `(subpath ${JSON.stringify(realPathOf(path) ?? path)})`).join(" ");

/** A rule with no filter would hold for every path. */
const rule = (action: string, paths: string[]): string => (paths.length > 0 ? `(${action} ${subpaths(paths)})` : "");

function gitRules({ top, gitDir, common }: Repository, isReadonly: boolean): string[] {
  const folders = [...new Set([gitDir, common])];
  const writable = folders.map((folder) => `^${folder.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")}/${GIT_WRITES}`);
  return [
    rule("allow file-read*", folders),
    rule("deny file-write*", [join(top, ".git"), ...folders]),
    isReadonly ? "" : `(allow file-write* ${writable.map((each) => `(regex ${JSON.stringify(each)})`).join(" ")})`,
  ];
}

/** The last rule that matches decides. */
export function seatbeltProfile(
  policy: Policy,
  workspace: string,
  temporary: string,
  repository: Repository | undefined,
): string {
  const { homes, hide, read, write, protect, isReadonly } = policy;
  const agents = homes.flatMap(({ path, state, scratch = [] }) =>
    [...state, ...scratch].map((name) => join(path, name)),
  );
  const settings = homes.flatMap(({ path, seeds = {} }) => [path, ...Object.values(seeds)]);
  const writable = [temporary, ...write, ...agents, ...(isReadonly ? [] : [workspace])];
  const hidden = hide.filter((path) => existsSync(path));
  const hasKeychain = read.some((path) => path.endsWith("Library/Keychains"));
  const services = [...SERVICES, ...(hasKeychain ? ["com.apple.SecurityServer", "com.apple.securityd.xpc"] : [])];
  return [
    "(version 1) (deny default)",
    "(allow process-exec process-fork sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)",
    "(allow signal process-info* (target same-sandbox))",
    `(allow mach-lookup ${services.map((name) => `(global-name "${name}")`).join(" ")})`,
    '(allow file-read*) (allow file-write-data file-ioctl (regex "^/dev/(null|zero|tty.*|ptmx|fd/.*|std(out|err))$"))',
    rule("deny file-read-data", hidden),
    rule("allow file-read*", [workspace, ...writable, ...read, ...settings]),
    rule("allow file-write*", writable),
    rule("deny file-write*", protect),
    rule(
      "deny file-read-data file-write*",
      hidden.filter((path) => path.startsWith(`${workspace}/`) && !read.includes(path)),
    ),
    ...(repository ? gitRules(repository, isReadonly) : []),
    '(allow network-bind network-inbound (local ip "localhost:*")) (allow network-outbound (remote ip "localhost:*"))',
    rule("allow network-bind network-outbound", [temporary]),
  ].join("\n");
}

// Usage: sandbox.cjs <policy file> <program> [arguments]
//
// The launcher: the supervisor runs it in place of a sandboxed unit's program, and it ends as that program does. It holds
// the sandbox's network, so the unit goes on working when Pawl is killed.
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { SPOOL_VARIABLE } from "../../process/spool.ts";
import { locate } from "../../workspace/git/repository.ts";
import { findBubblewrap, ISOLATION, SEATBELT } from "../availability.ts";
import { forwardsOf } from "../hosts.ts";
import { realPathOf } from "../paths.ts";
import { INSIDE_PREFIX, type Policy, report, type SandboxEvent } from "../policy.ts";
import { workspaceOf } from "../provenance.ts";
import { type Mount, makeFolders, mountArguments, planMounts } from "./mounts.ts";
import { findNested } from "./nested.ts";
import { makePrivateGit } from "./private-git.ts";
import type { ExitStatus } from "./protocol.ts";
import { runSandbox } from "./run.ts";
import { finish, finishAbandoned, makeScratch, recordStart } from "./scratch.ts";
import { seatbeltProfile } from "./seatbelt.ts";

const [policyFile, ...argv] = process.argv.slice(2) as [string, ...string[]];
const spool = process.env[SPOOL_VARIABLE] as string;
const isLinux = process.platform === "linux";
const init = [process.execPath, join(import.meta.dirname, "sandbox-init.cjs")];

function onEvent(event: SandboxEvent): void {
  report(spool, event);
}

function insideVariables(temporary: string): Record<string, string> {
  const given = Object.entries(process.env).flatMap(([name, value]) =>
    name.startsWith(INSIDE_PREFIX) ? [[name.slice(INSIDE_PREFIX.length), value]] : [],
  );
  return { ...Object.fromEntries(given), TMPDIR: temporary, TMP: temporary, TEMP: temporary, [SPOOL_VARIABLE]: spool };
}

/** Records the workspace's state, and returns the arguments that run a command in the sandbox. */
async function prepare(policy: Policy, scratch: string, temporary: string): Promise<string[]> {
  const folder = realpathSync.native(policy.folder);
  const workspace = workspaceOf(folder, realPathOf(policy.home) ?? policy.home);
  for (const notice of await finishAbandoned(scratch, workspace)) onEvent({ notice });
  const found = await locate({ cwd: workspace, env: process.env }).catch(() => undefined);
  const repository = found?.top === workspace ? found : undefined;
  const hidden = policy.hide.flatMap((path) => (policy.read.includes(path) ? [] : (realPathOf(path) ?? [])));
  const [git, nested] = await Promise.all([
    repository && isLinux ? makePrivateGit(repository, scratch, hidden) : undefined,
    policy.isReadonly ? {} : findNested(repository, [workspace, folder]),
  ]);
  const { unit, home, state } = policy;
  if (!policy.isReadonly)
    recordStart(scratch, { unit, folder, home, state, workspace, repository, git: git?.start, nested });
  const gitDirs = Object.keys(nested).flatMap((path) => (realPathOf(path) === path ? path : []));
  if (!isLinux) {
    makeFolders([...policy.write, ...policy.homes.map(({ path }) => path)]);
    const protect = [...policy.protect, ...gitDirs];
    return [SEATBELT, "-p", seatbeltProfile({ ...policy, protect }, workspace, temporary, repository)];
  }
  const ofGit = [...gitDirs.map((at): Mount => ({ kind: "read", at, from: at })), ...(git?.mounts ?? [])];
  const mounts = mountArguments(planMounts(policy, workspace, scratch, ofGit));
  return [findBubblewrap(process.env) as string, ...ISOLATION, ...mounts, "--info-fd", "4", "--"];
}

async function run(): Promise<ExitStatus> {
  const policy: Policy = JSON.parse(readFileSync(policyFile, "utf8"));
  const scratch = makeScratch(spool);
  // A socket's path must be short, so on macOS this is not in the run's folder.
  const temporary = isLinux ? "/tmp" : mkdtempSync("/private/tmp/pawl-");
  const command = await prepare(policy, scratch, temporary).catch((error) => {
    throw new Error(`The sandbox could not be set up: ${messageOf(error)}`);
  });
  const exitStatus = await runSandbox({
    argv: [...command, ...init],
    start: { argv, cwd: process.cwd(), env: insideVariables(temporary) },
    hosts: policy.hosts,
    forwards: isLinux ? forwardsOf(policy.hosts) : [],
    onEvent,
  });
  if (!isLinux) rmSync(temporary, { recursive: true, force: true });
  const notices = await finish(scratch).catch((error) => {
    throw new Error(`Its work in git could not be imported, and is kept in ${scratch}: ${messageOf(error)}`);
  });
  for (const notice of notices) onEvent({ notice });
  if (!exitStatus) throw new Error("The sandbox could not start.");
  return exitStatus;
}

function endAs({ code, signal, spawnError }: ExitStatus): void {
  if (typeof spawnError === "string") onEvent({ spawnError });
  const number = signal && constants.signals[signal];
  // Node cannot be ended by these two signals: SIGUSR1 opens its debugger, and it ignores SIGPIPE.
  if (number && signal !== "SIGUSR1" && signal !== "SIGPIPE")
    process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(number ? 128 + number : Number.isInteger(code) ? code : 1);
}

run().then(endAs, (error) => {
  onEvent({ fault: messageOf(error) });
  process.exit(125);
});

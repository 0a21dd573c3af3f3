// Each sandbox has a scratch folder that records the workspace's state at the start. If the launcher is killed, the
// run's next sandbox uses that record to import the work in git before it starts.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { replaceFile } from "../../base/files.ts";
import { identify, isAlive, type ProcessId } from "../../base/process.ts";
import { removeFolder } from "../../workspace/disk.ts";
import type { Repository } from "../../workspace/git/repository.ts";
import { realPathOf, textIn } from "../paths.ts";
import type { Policy } from "../policy.ts";
import { digestSettings, markWritten } from "../provenance.ts";
import { importGitWork } from "./import-git.ts";
import { findNested, type Nested, sanitizeNew } from "./nested.ts";
import type { GitStart } from "./private-git.ts";

const RECORD = "start.json";

export interface Start extends Pick<Policy, "unit" | "folder" | "home" | "state"> {
  workspace: string;
  repository: Repository | undefined;
  git: GitStart | undefined;
  nested: Nested;
}

interface Recorded extends Start {
  owner: ProcessId;
  began: number;
  settings: string[];
}

export function makeScratch(spool: string): string {
  const scratch = join(dirname(spool), "sandboxes", basename(spool, ".spool"));
  fs.mkdirSync(scratch, { recursive: true, mode: 0o700 });
  return scratch;
}

export function recordStart(scratch: string, start: Start): void {
  const settings = digestSettings(start.folder, start.home);
  // The file system's clock may lag the process's, and it is the one that stamps what the sandbox writes.
  const began = fs.statSync(scratch).ctimeMs;
  const recorded: Recorded = { ...start, owner: identify(process.pid) as ProcessId, began, settings };
  replaceFile(join(scratch, RECORD), JSON.stringify(recorded), { mode: 0o600 });
}

function recordIn(scratch: string): Recorded | undefined {
  try {
    return JSON.parse(textIn(join(scratch, RECORD)));
  } catch {
    return undefined;
  }
}

/** Imports the sandbox's work, removes the scratch folder and returns notices. If it throws, the folder is kept. */
export async function finish(scratch: string): Promise<string[]> {
  const start = recordIn(scratch);
  let notices: string[] = [];
  if (start && realPathOf(start.workspace)) {
    const { unit, folder, home, state, workspace, repository, git, nested, began, settings } = start;
    markWritten(
      state,
      digestSettings(folder, home).filter((digest) => !settings.includes(digest)),
    );
    const sanitize = async (): Promise<void> =>
      sanitizeNew(nested, await findNested(repository, [workspace, folder]), began);
    notices = await Promise.resolve(git ? importGitWork(git, scratch, unit) : []).finally(sanitize);
  }
  // The record is removed first. Otherwise a kill during the removal could make the next launcher import half a git
  // folder.
  fs.rmSync(join(scratch, RECORD), { force: true });
  await removeFolder(scratch);
  return notices;
}

/** Finishes the sandboxes of this workspace whose launchers are gone. */
export async function finishAbandoned(own: string, workspace: string): Promise<string[]> {
  const notices: string[] = [];
  for (const name of fs.readdirSync(dirname(own))) {
    const start = recordIn(join(dirname(own), name));
    if (start?.workspace !== workspace || isAlive(start.owner)) continue;
    const claimed = `${own}.${notices.length}.${start.owner.pid}`;
    try {
      fs.renameSync(join(dirname(own), name), claimed);
    } catch {
      // Another launcher has taken it.
      continue;
    }
    replaceFile(join(claimed, RECORD), JSON.stringify({ ...start, owner: identify(process.pid) }), { mode: 0o600 });
    const giveUp = (error: unknown): string[] => {
      fs.rmSync(join(claimed, RECORD));
      return [`What ${start.unit} did in git could not be imported, and is kept in ${claimed}: ${messageOf(error)}`];
    };
    notices.push(...(await finish(claimed).catch(giveUp)));
  }
  return notices;
}

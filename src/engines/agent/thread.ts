import { fingerprint } from "../../base/json.ts";
import type { RunFolders } from "../../process/files.ts";
import type { EngineRequest } from "../../process/unit.ts";
import { StateFile } from "../state-file.ts";

/** Identifies an agent's conversation, and records which messages it holds. */
export interface Thread {
  session: string;
  /** The names of the first and the last message that the model surely received. */
  first: string;
  last: string;
}

interface Kept {
  thread?: Thread | undefined;
  place: string;
}

/** Fingerprints the agent and the folder. A conversation is continued only if both are unchanged. */
function placeOf({ engine, cwd }: EngineRequest): string {
  return fingerprint([engine, cwd]);
}

function notesOn(folders: RunFolders, runId: string, name: string): StateFile<Kept> {
  return new StateFile(folders, runId, `thread ${name}`);
}

function earlierThread(
  folders: RunFolders,
  request: EngineRequest,
  name: string,
  runId = request.runId,
): Thread | undefined {
  const attempts = Object.entries(notesOn(folders, runId, name).read());
  const kept = attempts.findLast(([attempt]) => name !== request.name || Number(attempt) < request.attempt)?.[1];
  return kept?.place === placeOf(request) ? kept.thread : undefined;
}

/** Returns the conversation to continue: that of the unit's last attempt or try, or else that of an earlier step. */
export function threadFor(folders: RunFolders, request: EngineRequest): Thread | undefined {
  const { continues, earlier } = request;
  if (continues !== undefined) return earlierThread(folders, request, continues);
  return earlier && earlierThread(folders, request, earlier.name, earlier.runId);
}

export function keepThread(folders: RunFolders, request: EngineRequest, thread: Thread | undefined): void {
  notesOn(folders, request.runId, request.name).write(String(request.attempt), { thread, place: placeOf(request) });
}

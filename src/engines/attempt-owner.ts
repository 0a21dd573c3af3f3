// A unit's engine can change between two processes that make the same attempt: by a fallback, or by `resume --engine`.
import { fingerprint } from "../base/json.ts";
import type { Host } from "../process/host.ts";
import { stateOfAttempt } from "../process/logs.ts";
import type { Assignment, EngineRequest } from "../process/unit.ts";
import { StateFile } from "./state-file.ts";

/**
 * The engine that an attempt belongs to, which is the one that first started it. Only that one can read its output.
 * `isLost` says that it is another than the request's, and has left nothing to adopt.
 */
export function ownerOfAttempt(request: EngineRequest, { folders }: Host): Assignment & { isLost?: boolean } {
  const { runId, name, attempt, engine, choice, planned } = request;
  if (!planned) return { engine, choice };
  const notes = new StateFile<Assignment>(folders, runId, `engine ${name}`);
  const state = stateOfAttempt(folders.root, request);
  if (state === "unstarted") {
    notes.write(String(attempt), { engine, choice });
    return { engine, choice };
  }
  const owner = notes.read()[attempt] ?? planned;
  const isSame = fingerprint([owner.engine, owner.choice.model]) === fingerprint([engine, choice.model]);
  return isSame ? { engine, choice } : { ...owner, isLost: state === "lost" };
}

// A fallback or `resume --engine` can change a unit's engine between the start of an attempt and its adoption.
import { fingerprint } from "../base/json.ts";
import type { Host } from "../process/host.ts";
import { stateOfAttempt } from "../process/logs.ts";
import type { Assignment, EngineRequest } from "../process/unit.ts";
import { StateFile } from "./state-file.ts";

/**
 * Returns the engine that first started the attempt, since only that engine can read its output. `isLost` is set when
 * that is not the request's engine, and it left nothing to adopt.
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

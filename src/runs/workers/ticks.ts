import { hostname } from "node:os";
import { messageOf, PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import type { Schedule, Tick } from "../../kernel/index.ts";
import { NO_PLAN, type Session, type StoredInput } from "../session.ts";

/** The labels of a task's schedule. The schedule's stored input is the params. */
export type TaskLabels = {
  name: string;
  /** A ref, or a path relative to `folder`. */
  task: string;
  file: string;
  folder: string;
  project: string;
  /** Set only for a trigger. */
  everyMs?: number;
};

export function taskOf({ workflow, labels }: Schedule): TaskLabels | undefined {
  return workflow === FLOW && "task" in labels ? (labels as TaskLabels) : undefined;
}

/** Each tick freezes the current version of the task. `here` overrides the folder in which the schedule was enabled. */
export function tickMaker(
  session: Session,
  here: string | undefined,
  onError: (message: string) => void,
): (of: Schedule) => Promise<Tick | undefined> {
  const encode = (input: StoredInput): string => (session.storage.serializer ?? JSON).stringify(input);
  return async (schedule) => {
    const given = taskOf(schedule);
    if (!given) return undefined;
    const { name, task, folder, project: scope } = given;
    try {
      const { inputFor, load, optionsFor } = await import("../start.ts");
      const loaded = await load(session, task, {}, here ?? folder);
      const input = inputFor(
        loaded,
        { file: session.kernel.decode(schedule.input ?? "{}") as JsonObject, flags: [] },
        folder,
      );
      const { labels, blobs } = optionsFor(session, loaded, input);
      return { scope, labels, blobs, input: encode(input) };
    } catch (cause) {
      const input: StoredInput = { plan: NO_PLAN, path: [], steps: [], params: {}, folder };
      const error = {
        name: "PawlError",
        code: "TICK_FAILED",
        message: `The scheduled task ${task} did not load on ${hostname()}: ${messageOf(cause)}`,
        hint: (cause instanceof PawlError && cause.hint) || "Fix the task, and the next tick will run it.",
      };
      // No worker claims a run that is created as failed, so nothing else would report it.
      onError(error.message);
      return { scope, labels: { name, folder }, input: encode(input), error };
    }
  };
}

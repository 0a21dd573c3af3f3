import { readFileSync } from "node:fs";
import type { Workflow } from "../../kernel/index.ts";
import { configPaths } from "../../project/config.ts";
import type { Session } from "../session.ts";
import type { NotifierEvent } from "./notifier.ts";

export type { NotifierEvent };

/** A plain text search saves most commands from loading the notifier and parsing the configuration again. */
function mayNotify({ env }: Session, cwd: string): boolean {
  try {
    return configPaths({ cwd, env }).some((path) => readFileSync(path, "utf8").includes("notify"));
  } catch {
    // Errors are ignored here, since other readers of the configuration report them.
    return false;
  }
}

/** Sends notifications for the workflow that `work` wraps, and any that an earlier process left unsent. */
export async function withNotifier(
  session: Session,
  folder: string,
  onEvent: ((event: NotifierEvent) => void) | undefined,
  work: (wrap: (workflow: Workflow) => Workflow) => Promise<void> = async () => {},
): Promise<void> {
  if (!mayNotify(session, folder)) return work((workflow) => workflow);
  const { Notifier } = await import("./notifier.ts");
  const notifier = new Notifier(session, onEvent ?? (() => {}));
  await work((workflow) => notifier.wrap(workflow)).finally(() => notifier.stop());
}

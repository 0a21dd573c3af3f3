import type { JsonObject } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import { interpreter } from "../../flow/interpret.ts";
import type { Services } from "../../flow/scope.ts";
import { Kernel } from "../../kernel/index.ts";
import { Watch } from "../../views/inspect/watch.ts";
import type { ProgressEntry, RunView } from "../../views/types.ts";
import { ArtifactStore } from "../../workspace/artifacts/store.ts";
import { noFiles } from "../../workspace/no-files.ts";
import type { RunWorkspace } from "../../workspace/types.ts";
import { digestEnv } from "../files/workspaces.ts";
import type { Session, StoredInput } from "../session.ts";
import { type GivenParams, inputFor, type Loaded, labelsFor } from "../start.ts";
import { Mocks } from "./mocks.ts";
import { dryRunServices } from "./services.ts";

/** Runs a plan on the real interpreter and a database in memory, with stand-ins for all that would cost or act. */
export async function withDryRun<Result>(
  session: Session,
  loaded: Loaded,
  input: StoredInput,
  { mock, workspace }: { mock: JsonObject; workspace?: RunWorkspace },
  look: (kernel: Kernel, id: string) => Promise<Result>,
): Promise<Result> {
  const services: Services = {
    ...dryRunServices(new Mocks(loaded.plan, mock)),
    plan: (hash) => session.plan(hash),
    resolveFolder: async (folder) => ({ folder, limits: { engines: new Map() } }),
    workspace: async ({ folder }) => workspace ?? noFiles(folder),
    artifacts: new ArtifactStore(session.runsFolder),
    digestEnv,
    // Only a rerun reads them, and nothing else may open the database.
    get records() {
      return session.kernel;
    },
  };
  const kernel = new Kernel({ database: ":memory:" });
  try {
    const id = await kernel.start({ name: FLOW }, input, { labels: labelsFor(loaded, input) });
    await kernel.drive(id, interpreter(services));
    return await look(kernel, id);
  } finally {
    await kernel.close();
  }
}

export function dryRun(
  session: Session,
  loaded: Loaded,
  given: GivenParams,
  mock: JsonObject,
): Promise<{ run: RunView; progress: ProgressEntry[] }> {
  return withDryRun(session, loaded, inputFor(loaded, given, session.cwd), { mock }, async (kernel, id) => {
    const { run, progress } = await new Watch(kernel, id, { outputs: true, since: 0 }).refresh();
    // Nothing was stored, so there is nothing to resume, and nothing was spent.
    const error = run.error && {
      ...run.error,
      hint: "Give results with --mock, where those that were made up lead astray.",
    };
    return { run: { ...run, error, next: null, usage: { ...run.usage, costUsd: 0 } }, progress };
  });
}

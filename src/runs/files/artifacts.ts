import { PawlError } from "../../base/errors.ts";
import { walk } from "../../workspace/artifacts/files.ts";
import { ArtifactStore, type RunArtifacts } from "../../workspace/artifacts/store.ts";
import { listSome } from "../../workspace/disk.ts";
import { runsPlan, type Session } from "../session.ts";
import { runFilesOf } from "./open.ts";

export interface ArtifactList {
  path: string;
  /** Each with its path below the folder. */
  files: { name: string; bytes: number }[];
}

async function artifactsOf(session: Session, id: string): Promise<RunArtifacts> {
  const run = await session.kernel.get(id);
  if (runsPlan(run)) return new ArtifactStore(session.runsFolder).of((await runFilesOf(session, id)).id);
  throw new PawlError(
    "USAGE",
    `Run ${id} is a run of the code workflow ${run.workflow}, which has no artifacts folder`,
    {
      hint: "Name one of its commands, prompts or Markdown children. Each has a folder of its own.",
    },
  );
}

export async function listArtifacts(session: Session, id: string): Promise<ArtifactList> {
  const { folder } = await artifactsOf(session, id);
  const files = [...walk(folder)].flatMap(([name, stats]) => (stats.isFile() ? { name, bytes: stats.size } : []));
  return { path: folder, files };
}

/** The artifacts that have changed since the run's last work ended, in a few words. Empty if there are none. */
export async function editedArtifacts(session: Session, id: string): Promise<string> {
  const changes = await (await artifactsOf(session, id)).outsideChanges();
  return changes.length === 0 ? "" : listSome(changes.map(({ path }) => path));
}

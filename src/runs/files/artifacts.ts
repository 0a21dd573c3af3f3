import { isUtf8 } from "node:buffer";
import { PawlError } from "../../base/errors.ts";
import { readListed, walk } from "../../workspace/artifacts/files.ts";
import { ArtifactStore, type RunArtifacts } from "../../workspace/artifacts/store.ts";
import { listSome } from "../../workspace/disk.ts";
import { redactorOf } from "../credentials.ts";
import { runsPlan, type Session } from "../session.ts";
import { runFilesOf } from "./open.ts";

const MAX_SHOWN_BYTES = 16 * 2 ** 20;

export interface ArtifactList {
  path: string;
  /** Each name is a path relative to the folder. */
  files: { name: string; bytes: number; changedAt: string }[];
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
  const files = [...walk(folder)].flatMap(([name, stats]) =>
    stats.isFile() ? { name, bytes: stats.size, changedAt: stats.mtime.toISOString() } : [],
  );
  return { path: folder, files };
}

/** The text of one of the listed files, with its secrets redacted. */
export async function readArtifact(session: Session, id: string, name: string): Promise<string> {
  const { folder } = await artifactsOf(session, id);
  const [, stats] = [...walk(folder)].find(([path, each]) => path === name && each.isFile()) ?? [];
  const hint = `It is in ${folder}`;
  if (stats && stats.size > MAX_SHOWN_BYTES) throw new PawlError("USAGE", `${name} is too large to show`, { hint });
  const bytes = stats && readListed(folder, name, stats);
  if (!bytes) throw new PawlError("NOT_FOUND", `Run ${id} has no artifact ${name}`);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new PawlError("USAGE", `${name} is not text`, { hint });
  return (await redactorOf(session, id))(bytes.toString());
}

/** Summarizes the artifacts that have changed since the run's last work ended. It is empty if there are none. */
export async function editedArtifacts(session: Session, id: string): Promise<string> {
  const changes = await (await artifactsOf(session, id)).outsideChanges();
  return changes.length === 0 ? "" : listSome(changes.map(({ path }) => path));
}

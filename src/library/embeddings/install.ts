import { createHash } from "node:crypto";
import { createReadStream, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { readAtMost } from "../../base/streams.ts";
import type { Roots } from "../bundles.ts";
import { writeColumns } from "../columns.ts";
import { download } from "../download.ts";
import { MODEL, MODEL_KEY, markerPath, modelPath } from "./model.ts";
import { type OnProgress, removeVectors } from "./vectors.ts";
import { quantizedWeights } from "./weights.ts";

/** A folder that holds the model's files, or the address of Hugging Face or of a mirror. */
export type ModelSource = { folder: string } | { hub: string };

type ModelFile = (typeof MODEL.files)[number];

const FOLDER_HINT = `Name a folder that holds ${MODEL.files.map(({ name }) => name).join(" and ")} of ${MODEL.name}`;

/** Reads one of the model's files, and refuses any content but the pinned one. */
async function readVerified(source: ModelSource, file: ModelFile, onBytes: (count: number) => void): Promise<Buffer> {
  const isLocal = "folder" in source;
  const location = isLocal
    ? join(source.folder, file.name)
    : `${source.hub.replace(/\/+$/, "")}/${MODEL.name}/resolve/${MODEL.revision}/${file.name}`;
  if (isLocal && !statOf(location)?.isFile()) {
    throw new PawlError("NOT_FOUND", `There is no file ${location}`, { hint: `${FOLDER_HINT}.` });
  }
  const mismatch = (): PawlError =>
    new PawlError("INTEGRITY_MISMATCH", `${location} does not have the pinned SHA-256, ${file.sha256}`, {
      hint: `Pawl takes only ${MODEL.name} at revision ${MODEL.revision}, byte for byte.`,
    });
  async function* counted(): AsyncIterable<Buffer> {
    for await (const chunk of isLocal ? createReadStream(location) : await download(location)) {
      onBytes(chunk.length);
      yield chunk;
    }
  }
  const content = await readAtMost(counted(), file.bytes, mismatch).catch((cause) => {
    if (cause instanceof PawlError || isLocal) throw cause;
    throw new PawlError("FETCH_FAILED", `${location} could not be downloaded: ${messageOf(cause)}`, {
      hint: `Check that you can reach it. ${FOLDER_HINT} to do without: pawl embeddings enable <folder>`,
      cause,
    });
  });
  if (createHash("sha256").update(content).digest("hex") !== file.sha256) throw mismatch();
  return content;
}

/** Writes the model's file atomically. */
export async function installModel(roots: Roots, source: ModelSource, onProgress?: OnProgress): Promise<void> {
  const total = MODEL.files.reduce((sum, { bytes }) => sum + bytes, 0);
  let done = 0;
  const onBytes = (count: number): void => {
    done += count;
    onProgress?.({ task: "folder" in source ? "read" : "download", done, total });
  };
  const tokenizer = await readVerified(source, MODEL.files[0], onBytes);
  const tensors = await readVerified(source, MODEL.files[1], onBytes);
  const path = modelPath(roots);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeColumns(path, MODEL_KEY, { ...quantizedWeights(tensors), tokenizer: tokenizer.toString() });
}

export function markEnabled(roots: Roots): void {
  writeFileSync(markerPath(roots), "");
}

/** The marker is removed first, so that a concurrent search does not report a missing model. */
export function removeModel(roots: Roots): void {
  for (const path of [markerPath(roots), modelPath(roots)]) rmSync(path, { force: true });
  removeVectors(roots);
}

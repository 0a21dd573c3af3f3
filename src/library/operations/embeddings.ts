import { resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import type { Caller } from "../../project/files.ts";
import { bundlesIn } from "../bundle-order.ts";
import type { Places } from "../bundles.ts";
import { openModel } from "../embeddings/embedder.ts";
import { installModel, markEnabled, removeModel } from "../embeddings/install.ts";
import { isEnabled, MODEL, modelPath } from "../embeddings/model.ts";
import { freshVectors, type OnProgress } from "../embeddings/vectors.ts";
import { noticeOf } from "../search/index.ts";
import { freshIndex } from "../search/refresh.ts";
import { placesOf } from "./places.ts";

export interface EmbeddingsStatus {
  enabled: boolean;
  model: string;
  path: string;
  /** The size of the model on disk. */
  bytes: number;
  /** Why an enabled model cannot be used, and what to do. */
  notice: string | null;
}

export interface EnableOptions {
  /** A folder that holds the model's files, to take them from in place of Hugging Face. */
  folder?: string | undefined;
  onProgress?: OnProgress | undefined;
}

const HUGGING_FACE = "https://huggingface.co";

export function faultOf(places: Places): PawlError | undefined {
  try {
    openModel(places);
    return undefined;
  } catch (error) {
    if (error instanceof PawlError) return error;
    throw error;
  }
}

export function status(caller: Caller): EmbeddingsStatus {
  const places = placesOf(caller);
  const [enabled, path] = [isEnabled(places), modelPath(places)];
  const fault = enabled ? faultOf(places) : undefined;
  return { enabled, model: MODEL.name, path, bytes: statOf(path)?.size ?? 0, notice: fault ? noticeOf(fault) : null };
}

/** Gets the model, but downloads nothing if a sound one is here. It embeds the assets, so that the next search is quick. */
export async function enable(caller: Caller, { folder, onProgress }: EnableOptions): Promise<EmbeddingsStatus> {
  const places = placesOf(caller);
  const hub = caller.env.HF_ENDPOINT || HUGGING_FACE;
  const source = folder === undefined ? { hub } : { folder: resolve(caller.cwd, folder) };
  if (folder !== undefined || faultOf(places)) await installModel(places, source, onProgress);
  const { embed } = openModel(places);
  markEnabled(places);
  await freshVectors(places, freshIndex(places, bundlesIn(places)), embed, onProgress);
  return status(caller);
}

export function disable(caller: Caller): EmbeddingsStatus {
  removeModel(placesOf(caller));
  return status(caller);
}

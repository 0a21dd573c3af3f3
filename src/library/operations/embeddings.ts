import { resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import type { Caller } from "../../project/files.ts";
import { bundlesIn } from "../bundle-order.ts";
import type { Roots } from "../bundles.ts";
import { openModel } from "../embeddings/embedder.ts";
import { installModel, markEnabled, removeModel } from "../embeddings/install.ts";
import { isEnabled, MODEL, modelPath } from "../embeddings/model.ts";
import { freshVectors, type OnProgress } from "../embeddings/vectors.ts";
import { noticeOf } from "../search/index.ts";
import { freshIndex } from "../search/refresh.ts";
import { rootsOf } from "./roots.ts";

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
  /** A local folder to take the model's files from, instead of Hugging Face. */
  folder?: string | undefined;
  onProgress?: OnProgress | undefined;
}

const HUGGING_FACE = "https://huggingface.co";

export function modelErrorOf(roots: Roots): PawlError | undefined {
  try {
    openModel(roots);
    return undefined;
  } catch (error) {
    if (error instanceof PawlError) return error;
    throw error;
  }
}

export function status(caller: Caller): EmbeddingsStatus {
  const roots = rootsOf(caller);
  const [enabled, path] = [isEnabled(roots), modelPath(roots)];
  const modelError = enabled ? modelErrorOf(roots) : undefined;
  return {
    enabled,
    model: MODEL.name,
    path,
    bytes: statOf(path)?.size ?? 0,
    notice: modelError ? noticeOf(modelError) : null,
  };
}

/**
 * Installs the model, unless a working one is already here. It also embeds the assets, so that the next search is
 * quick.
 */
export async function enable(caller: Caller, { folder, onProgress }: EnableOptions): Promise<EmbeddingsStatus> {
  const roots = rootsOf(caller);
  const hub = caller.env.HF_ENDPOINT || HUGGING_FACE;
  const source = folder === undefined ? { hub } : { folder: resolve(caller.cwd, folder) };
  if (folder !== undefined || modelErrorOf(roots)) await installModel(roots, source, onProgress);
  const { embed } = openModel(roots);
  markEnabled(roots);
  await freshVectors(roots, freshIndex(roots, bundlesIn(roots)), embed, onProgress);
  return status(caller);
}

export function disable(caller: Caller): EmbeddingsStatus {
  removeModel(rootsOf(caller));
  return status(caller);
}

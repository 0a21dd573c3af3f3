// Defines which model Pawl uses, where it is kept, and whether the user has enabled it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../../base/files.ts";
import type { Roots } from "../bundles.ts";
import { orUndefined } from "../disk.ts";
import type { Shape } from "./encoder.ts";

export const MODEL = {
  name: "sentence-transformers/all-MiniLM-L6-v2",
  revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
  files: [
    {
      name: "tokenizer.json",
      bytes: 466_247,
      sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    {
      name: "model.safetensors",
      bytes: 90_868_376,
      sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
  ],
} as const;

/** The model accepts 256 tokens, but more than 96 ranked no better and took longer. */
export const SHAPE: Shape = { layers: 6, width: 384, heads: 12, innerWidth: 1536, tokens: 96 };

/** Raise the number with any change to how the model is stored. */
export const MODEL_KEY = `1 ${MODEL.revision}`;

export function modelPath({ state }: Roots): string {
  return join(state, "models", "all-MiniLM-L6-v2.bin");
}

/**
 * The marker shows that the user enabled the model, so that a lost model can be reported. It holds the model error that
 * a search last reported, if that still applies.
 */
export function markerPath({ state }: Roots): string {
  return join(state, "embeddings-enabled");
}

export function isEnabled(roots: Roots): boolean {
  return statOf(markerPath(roots)) !== undefined;
}

/** Records the model's error, or "" for none. Returns whether it differs from the last one recorded. */
export function recordModelError(roots: Roots, message: string): boolean {
  const path = markerPath(roots);
  const known = orUndefined(() => readFileSync(path, "utf8"));
  if (known !== undefined && known !== message) orUndefined(() => writeFileSync(path, message));
  return known !== message;
}

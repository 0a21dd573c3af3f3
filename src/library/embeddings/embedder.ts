import { Tokenizer } from "@huggingface/tokenizers";
import { messageOf, PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import type { Places } from "../bundles.ts";
import { readColumns } from "../columns.ts";
import { Encoder } from "./encoder.ts";
import { MODEL_KEY, modelPath, SHAPE } from "./model.ts";
import type { Weights } from "./weights.ts";

/** Turns the start of a text into a vector of length 1. */
export type Embed = (text: string) => Float32Array;

/** This many characters nearly always fill the model's input, and tokenizing more would be wasted. */
const MOST_CHARACTERS = 10 * SHAPE.tokens;

/** A server loads the model once, and again only if its file changes. */
let loaded: { stamp: string; embed: Embed } | undefined;

function unavailable(reason: string, hint = "Get it again with: pawl embeddings enable"): PawlError {
  return new PawlError("MODEL_UNAVAILABLE", `The embedding model ${reason}`, { hint });
}

function load(path: string): Embed {
  let stored: Weights & { tokenizer: string };
  try {
    stored = readColumns(path, MODEL_KEY);
  } catch (error) {
    throw unavailable(`is damaged (${messageOf(error)})`);
  }
  const tokenizer = new Tokenizer(JSON.parse(stored.tokenizer), {});
  let encoder: Encoder;
  try {
    encoder = new Encoder(stored, SHAPE);
  } catch (error) {
    const hint = "It needs WebAssembly with SIMD. Turn it off with: pawl embeddings disable";
    throw unavailable(`cannot run here (${messageOf(error)})`, hint);
  }
  return (text) => {
    const { ids } = tokenizer.encode(text.slice(0, MOST_CHARACTERS));
    // The last id marks the end of the text, and stays when the rest is cut.
    return encoder.encode(ids.toSpliced(SHAPE.tokens - 1, Math.max(0, ids.length - SHAPE.tokens)));
  };
}

/** Throws `MODEL_UNAVAILABLE` if the model is missing, is damaged or cannot run. */
export function openModel(places: Places): Embed {
  const path = modelPath(places);
  const stats = statOf(path);
  if (!stats) throw unavailable(`is missing from ${path}`);
  const stamp = JSON.stringify([path, stats.ino, stats.size, stats.ctimeMs]);
  if (loaded?.stamp !== stamp) loaded = { stamp, embed: load(path) };
  return loaded.embed;
}

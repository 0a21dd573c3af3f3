import { Tokenizer } from "@huggingface/tokenizers";
import { messageOf, PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import type { Roots } from "../bundles.ts";
import { readColumns } from "../columns.ts";
import { Encoder } from "./encoder.ts";
import { MODEL_KEY, modelPath, SHAPE } from "./model.ts";
import type { Weights } from "./weights.ts";

/** Turns the start of a text into a unit vector. */
export type Embed = (text: string) => Float32Array;

export interface Model {
  embed: Embed;
  /** Returns whether the model knows at least half of the text's words. To the model, all unknown words look alike. */
  knowsWords(text: string): boolean;
}

/** The tokenizer splits an unknown word into pieces that are shorter than this on average. */
const LETTERS_PER_KNOWN_PIECE = 3;
/** This many characters nearly always fill the model's input, and tokenizing more would be wasted. */
const MAX_CHARACTERS = 10 * SHAPE.tokens;

/** A server loads the model once, and again only if its file changes. */
let loaded: { stamp: string; model: Model } | undefined;

function unavailable(reason: string, hint = "Get it again with: pawl embeddings enable"): PawlError {
  return new PawlError("MODEL_UNAVAILABLE", `The embedding model ${reason}`, { hint });
}

function load(path: string): Model {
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
  const embed: Embed = (text) => {
    const { ids } = tokenizer.encode(text.slice(0, MAX_CHARACTERS));
    // The last id marks the end of the text, and stays when the rest is cut.
    return encoder.encode(ids.toSpliced(SHAPE.tokens - 1, Math.max(0, ids.length - SHAPE.tokens)));
  };
  const isKnown = (word: string): boolean =>
    tokenizer.tokenize(word).length <= Math.max(1, word.length / LETTERS_PER_KNOWN_PIECE);
  const knowsWords = (text: string): boolean => {
    const words = text.slice(0, MAX_CHARACTERS).match(/\p{L}+/gu) ?? [];
    return 2 * words.filter(isKnown).length >= words.length;
  };
  return { embed, knowsWords };
}

/** Throws `MODEL_UNAVAILABLE` if the model is missing, is damaged or cannot run. */
export function openModel(roots: Roots): Model {
  const path = modelPath(roots);
  const stats = statOf(path);
  if (!stats) throw unavailable(`is missing from ${path}`);
  const stamp = JSON.stringify([path, stats.ino, stats.size, stats.ctimeMs]);
  if (loaded?.stamp !== stamp) loaded = { stamp, model: load(path) };
  return loaded.model;
}

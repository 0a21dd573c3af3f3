// BERT's forward pass, with mean pooling. ONNX Runtime would do this, but its native package is many times the size of
// Pawl, and its WebAssembly build takes longer to start than a whole search may (docs/performance.md#search-quality).
import { type Linear, roundUp, Simd } from "./simd.ts";
import type { Weights } from "./weights.ts";

export interface Shape {
  layers: number;
  /** The length of a vector. Each head's share of it must be a multiple of 16. */
  width: number;
  heads: number;
  /** The width within a feed-forward block. */
  innerWidth: number;
  /** The maximum number of input tokens. */
  tokens: number;
}

interface Norm {
  weight: Float32Array;
  bias: Float32Array;
}

interface Layer {
  query: Linear;
  key: Linear;
  value: Linear;
  attentionOutput: Linear;
  attentionNorm: Norm;
  expand: Linear;
  contract: Linear;
  outputNorm: Norm;
}

type Activation = "hidden" | "queries" | "keys" | "transposedKeys" | "values" | "context" | "residual";

const NORM_EPSILON = 1e-12;
const MASKED = -1e30;
/** `Simd.multiply` works on this many columns at a time. */
const COLUMN_BLOCK = 16;

export class Encoder {
  readonly #shape: Shape;
  readonly #weights: Weights;
  readonly #simd: Simd;
  readonly #layers: Layer[];
  readonly #buffers: Record<Activation | "inner" | "scores" | "mask", Float32Array>;

  constructor(weights: Weights, shape: Shape) {
    const { width, innerWidth } = shape;
    const rows = roundUp(shape.tokens, COLUMN_BLOCK);
    const layerBytes = Object.entries(weights).reduce(
      (sum, [name, tensor]) => sum + (name.startsWith("encoder.") ? tensor.byteLength : 0),
      0,
    );
    const simd = new Simd(layerBytes + 4 * rows * (7 * width + innerWidth + rows + 1), { rows, width: innerWidth });
    const activation = (): Float32Array => simd.floats(rows * width);
    this.#shape = shape;
    this.#weights = weights;
    this.#simd = simd;
    this.#layers = Array.from({ length: shape.layers }, (_, index) => this.#loadLayer(`encoder.layer.${index}`));
    this.#buffers = {
      hidden: activation(),
      queries: activation(),
      keys: activation(),
      transposedKeys: activation(),
      values: activation(),
      context: activation(),
      residual: activation(),
      inner: simd.floats(rows * innerWidth),
      scores: simd.floats(rows * rows),
      mask: simd.floats(rows),
    };
  }

  /** Returns the unit vector for between 1 and `shape.tokens` token ids. */
  encode(ids: number[]): Float32Array {
    const simd = this.#simd;
    const { hidden, context, residual, inner } = this.#buffers;
    const count = ids.length;
    this.#lookUp(ids);
    for (const layer of this.#layers) {
      this.#attend(layer, count);
      simd.linear(context, count, layer.attentionOutput, residual);
      this.#addAndNormalize(layer.attentionNorm, count);
      simd.linear(hidden, count, layer.expand, inner);
      simd.gelu(inner, count * this.#shape.innerWidth);
      simd.linear(inner, count, layer.contract, residual);
      this.#addAndNormalize(layer.outputNorm, count);
    }
    return this.#pool(count);
  }

  #floats(name: string): Float32Array {
    return this.#weights[name] as Float32Array;
  }

  #norm(name: string): Norm {
    return { weight: this.#floats(`${name}.LayerNorm.weight`), bias: this.#floats(`${name}.LayerNorm.bias`) };
  }

  #loadLayer(prefix: string): Layer {
    const linear = (name: string): Linear =>
      this.#simd.load({
        values: this.#weights[`${prefix}.${name}.weight`] as Int8Array,
        scales: this.#floats(`${prefix}.${name}.weight.scales`),
        bias: this.#floats(`${prefix}.${name}.bias`),
      });
    return {
      query: linear("attention.self.query"),
      key: linear("attention.self.key"),
      value: linear("attention.self.value"),
      attentionOutput: linear("attention.output.dense"),
      attentionNorm: this.#norm(`${prefix}.attention.output`),
      expand: linear("intermediate.dense"),
      contract: linear("output.dense"),
      outputNorm: this.#norm(`${prefix}.output`),
    };
  }

  /** Fills `hidden` with the embeddings of the tokens and of their positions. */
  #lookUp(ids: number[]): void {
    const { width } = this.#shape;
    const { hidden, residual } = this.#buffers;
    const words = this.#weights["embeddings.word_embeddings.weight"] as Int8Array;
    const scales = this.#floats("embeddings.word_embeddings.weight.scales");
    const segment = this.#floats("embeddings.token_type_embeddings.weight");
    residual.set(this.#floats("embeddings.position_embeddings.weight").subarray(0, ids.length * width));
    for (const [row, id] of ids.entries()) {
      const scale = scales[id] as number;
      for (let at = 0; at < width; at++) {
        hidden[row * width + at] = (words[id * width + at] as number) * scale + (segment[at] as number);
      }
    }
    this.#addAndNormalize(this.#norm("embeddings"), ids.length);
  }

  /** Fills `context` with the self-attention of `hidden`. */
  #attend(layer: Layer, count: number): void {
    const simd = this.#simd;
    const { width, heads } = this.#shape;
    const { hidden, queries, keys, transposedKeys, values, context, scores, mask } = this.#buffers;
    const headWidth = width / heads;
    const padded = roundUp(count, COLUMN_BLOCK);
    simd.linear(hidden, count, layer.query, queries);
    simd.linear(hidden, count, layer.key, keys);
    simd.linear(hidden, count, layer.value, values);
    const scale = 1 / Math.sqrt(headWidth);
    for (let row = 0; row < count; row++) {
      for (let at = 0; at < width; at++) transposedKeys[at * padded + row] = (keys[row * width + at] as number) * scale;
    }
    mask.fill(0).fill(MASKED, count);
    const weights = { data: scores, stride: padded };
    for (let start = 0; start < width; start += headWidth) {
      const head = (all: Float32Array) => ({ data: all.subarray(start), stride: width });
      const headKeys = { data: transposedKeys.subarray(start * padded), stride: padded };
      simd.multiply(head(queries), headKeys, weights, [count, headWidth, padded]);
      simd.softmax(scores, mask, count, padded);
      simd.multiply(weights, head(values), head(context), [count, count, headWidth]);
    }
  }

  /** Computes hidden = LayerNorm(hidden + residual). */
  #addAndNormalize({ weight, bias }: Norm, count: number): void {
    const { width } = this.#shape;
    const { hidden, residual } = this.#buffers;
    for (let start = 0; start < count * width; start += width) {
      let sum = 0;
      let squares = 0;
      for (let at = start; at < start + width; at++) {
        const value = (hidden[at] as number) + (residual[at] as number);
        hidden[at] = value;
        sum += value;
        squares += value * value;
      }
      const mean = sum / width;
      const scale = 1 / Math.sqrt(squares / width - mean * mean + NORM_EPSILON);
      for (let at = 0; at < width; at++) {
        hidden[start + at] =
          ((hidden[start + at] as number) - mean) * scale * (weight[at] as number) + (bias[at] as number);
      }
    }
  }

  #pool(count: number): Float32Array {
    const { width } = this.#shape;
    const { hidden } = this.#buffers;
    const sum = new Float32Array(width);
    for (let row = 0; row < count; row++) {
      for (let at = 0; at < width; at++) (sum[at] as number) += hidden[row * width + at] as number;
    }
    const length = Math.hypot(...sum);
    return sum.map((value) => value / length);
  }
}

import compile from "watr/compile";
import { KERNELS } from "./kernels.ts";
import type { Quantized } from "./quantize.ts";

type Kernels = Record<"quantize" | "linear" | "multiply" | "softmax" | "gelu", (...values: number[]) => void>;

// Node has this global, but only the browser's type declarations describe it.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Memory: new (size: { initial: number }) => { buffer: ArrayBuffer };
  Instance: new (module: object, imports: object) => { exports: Kernels };
};

/** A matrix within a larger one. `stride` is the number of elements from one of its rows to the next. */
export interface View {
  data: Float32Array;
  stride: number;
}

/** The weights of a fully connected layer, with one row and one bias for each output. */
export interface Linear extends Quantized {
  bias: Float32Array;
}

const PAGE_BYTES = 65_536;
const VECTOR_BYTES = 16;
/** These extra pages hold the padding between allocations. */
const SPARE_PAGES = 1;

let compiled: object | undefined;

export function roundUp(count: number, multiple: number): number {
  return Math.ceil(count / multiple) * multiple;
}

/** Matrix operations on one block of WebAssembly memory. Every array that they take must come from `floats` or `load`. */
export class Simd {
  readonly #kernels: Kernels;
  readonly #buffer: ArrayBuffer;
  readonly #quantized: number;
  readonly #scales: number;
  #used = 0;

  /** `bytes` is the room for `floats` and `load`. `largest` is the largest input that `linear` will be given. */
  constructor(bytes: number, largest: { rows: number; width: number }) {
    const rows = roundUp(largest.rows, 2);
    const [quantizedBytes, scaleBytes] = [2 * rows * largest.width, 4 * rows];
    const pages = Math.ceil((bytes + quantizedBytes + scaleBytes) / PAGE_BYTES) + SPARE_PAGES;
    const memory = new WebAssembly.Memory({ initial: pages });
    compiled ??= new WebAssembly.Module(compile(KERNELS));
    this.#kernels = new WebAssembly.Instance(compiled, { env: { memory } }).exports;
    this.#buffer = memory.buffer;
    this.#quantized = this.#allocate(quantizedBytes);
    this.#scales = this.#allocate(scaleBytes);
  }

  /** Allocates an array of zeros. */
  floats(length: number): Float32Array {
    return new Float32Array(this.#buffer, this.#allocate(4 * length), length);
  }

  /** Copies a layer in. Its outputs are padded with zeros to a multiple of 4. */
  load(layer: Linear): Linear {
    const columns = roundUp(layer.scales.length, 4);
    const length = (columns * layer.values.length) / layer.scales.length;
    const values = new Int8Array(this.#buffer, this.#allocate(length), length);
    const [scales, bias] = [this.floats(columns), this.floats(columns)];
    values.set(layer.values);
    scales.set(layer.scales);
    bias.set(layer.bias);
    return { values, scales, bias };
  }

  /**
   * Computes output = input × weightsᵀ + bias, with the input rounded to 14 bits. Its width must be a multiple of 8 and
   * at most 1,536, and `output` must have room for an even number of rows.
   */
  linear(input: Float32Array, rows: number, { values, scales, bias }: Linear, output: Float32Array): void {
    const width = values.length / scales.length;
    const pointers = [values, scales, bias, output].map(({ byteOffset }) => byteOffset);
    this.#kernels.quantize(input.byteOffset, this.#quantized, this.#scales, rows, width);
    this.#kernels.linear(this.#quantized, this.#scales, ...pointers, rows, width, scales.length);
  }

  /** Computes output = left × right, where `left` is rows × depth. `columns` must be a multiple of 16. */
  multiply(left: View, right: View, output: View, [rows, depth, columns]: [number, number, number]): void {
    const views = [left, right, output].flatMap(({ data, stride }) => [data.byteOffset, stride]);
    this.#kernels.multiply(...views, rows, depth, columns);
  }

  /** Adds `mask` to each row, and replaces the row with its softmax. `width` must be a multiple of 4. */
  softmax(values: Float32Array, mask: Float32Array, rows: number, width: number): void {
    this.#kernels.softmax(values.byteOffset, mask.byteOffset, rows, width);
  }

  /** Replaces the first `count` values, a multiple of 4, with their GELU. */
  gelu(values: Float32Array, count: number): void {
    this.#kernels.gelu(values.byteOffset, count);
  }

  #allocate(bytes: number): number {
    const offset = this.#used;
    this.#used += roundUp(bytes, VECTOR_BYTES);
    return offset;
  }
}

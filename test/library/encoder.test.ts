// The WebAssembly encoder against BERT as it is written on paper, with small random weights.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Encoder } from "../../src/library/embeddings/encoder.ts";
import { Simd } from "../../src/library/embeddings/simd.ts";
import { quantizedWeights } from "../../src/library/embeddings/weights.ts";

const SHAPE = { layers: 2, width: 32, heads: 2, innerWidth: 64, tokens: 37 };
const WORDS = 50;

type Matrix = number[][];

function randomTensors(): Record<string, Matrix> {
  const { width, innerWidth, tokens } = SHAPE;
  let seed = 1;
  const random = () => {
    seed = (seed * 48_271) % 0x7fffffff;
    return seed / 0x7fffffff - 0.5;
  };
  const matrix = (rows: number, columns: number, mean = 0) =>
    Array.from({ length: rows }, () => Array.from({ length: columns }, () => mean + random()));
  const tensors: Record<string, Matrix> = {
    "embeddings.word_embeddings.weight": matrix(WORDS, width),
    "embeddings.position_embeddings.weight": matrix(tokens, width),
    "embeddings.token_type_embeddings.weight": matrix(2, width),
  };
  const add = (name: string, weight: Matrix, outputs: number) =>
    Object.assign(tensors, { [`${name}.weight`]: weight, [`${name}.bias`]: matrix(1, outputs) });
  add("embeddings.LayerNorm", matrix(1, width, 1), width);
  for (let index = 0; index < SHAPE.layers; index++) {
    const layer = `encoder.layer.${index}`;
    for (const name of ["self.query", "self.key", "self.value", "output.dense"]) {
      add(`${layer}.attention.${name}`, matrix(width, width), width);
    }
    add(`${layer}.intermediate.dense`, matrix(innerWidth, width), innerWidth);
    add(`${layer}.output.dense`, matrix(width, innerWidth), width);
    for (const name of ["attention.output", "output"]) add(`${layer}.${name}.LayerNorm`, matrix(1, width, 1), width);
  }
  return tensors;
}

function safetensors(tensors: Record<string, Matrix>) {
  let offset = 0;
  const headers = Object.entries(tensors).map(([name, matrix]) => {
    const start = offset;
    offset += 4 * matrix.flat().length;
    return [name, { dtype: "F32", shape: [matrix.length, matrix[0].length], data_offsets: [start, offset] }];
  });
  const header = Buffer.from(JSON.stringify({ __metadata__: { format: "pt" }, ...Object.fromEntries(headers) }));
  const length = Buffer.from(new BigUint64Array([BigInt(header.length)]).buffer);
  return Buffer.concat([length, header, Buffer.from(new Float32Array(Object.values(tensors).flat(2)).buffer)]);
}

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
const dot = (a: number[], b: ArrayLike<number>) => sum(a.map((value, at) => value * b[at]));
const plus = (a: number[], b: number[]) => a.map((value, at) => value + b[at]);
const gelu = (x: number) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)));

function plainBert(tensors: Record<string, Matrix>, ids: number[]) {
  const linear = (name: string, row: number[]) =>
    tensors[`${name}.weight`].map((weights, at) => dot(weights, row) + tensors[`${name}.bias`][0][at]);
  const norm = (name: string, row: number[]) => {
    const centred = row.map((value) => value - sum(row) / row.length);
    const deviation = Math.sqrt(dot(centred, centred) / row.length);
    const [[weight], [bias]] = [tensors[`${name}.LayerNorm.weight`], tensors[`${name}.LayerNorm.bias`]];
    return centred.map((value, at) => (value / deviation) * weight[at] + bias[at]);
  };
  const embedding = (kind: string, row: number) => tensors[`embeddings.${kind}_embeddings.weight`][row];
  let rows = ids.map((id, at) =>
    norm("embeddings", [embedding("word", id), embedding("position", at), embedding("token_type", 0)].reduce(plus)),
  );
  const size = SHAPE.width / SHAPE.heads;
  for (let index = 0; index < SHAPE.layers; index++) {
    const layer = `encoder.layer.${index}`;
    const [queries, keys, values] = ["query", "key", "value"].map((name) =>
      rows.map((row) => linear(`${layer}.attention.self.${name}`, row)),
    );
    rows = rows.map((row, at) => {
      const context = Array.from({ length: SHAPE.heads }, (_, head) => {
        const part = (whole: number[]) => whole.slice(head * size, (head + 1) * size);
        const powers = keys.map((key) => Math.exp(dot(part(queries[at]), part(key)) / Math.sqrt(size)));
        const total = sum(powers);
        return values.map((value, other) => part(value).map((each) => (each * powers[other]) / total)).reduce(plus);
      }).flat();
      const attended = norm(`${layer}.attention.output`, plus(row, linear(`${layer}.attention.output.dense`, context)));
      const inner = linear(`${layer}.intermediate.dense`, attended).map(gelu);
      return norm(`${layer}.output`, plus(attended, linear(`${layer}.output.dense`, inner)));
    });
  }
  const pooled = rows.reduce(plus);
  return pooled.map((value) => value / Math.hypot(...pooled));
}

const tensors = randomTensors();
const encoderOf = () => new Encoder(quantizedWeights(safetensors(tensors)), SHAPE);
const ids = fc.array(fc.nat(WORDS - 1), { minLength: 1, maxLength: SHAPE.tokens, size: "max" });

test("a text of any length gets the vector that plain arithmetic gives", () => {
  const encoder = encoderOf();
  const property = fc.property(ids, (given) => {
    expect(dot(plainBert(tensors, given), encoder.encode(given))).toBeCloseTo(1, 2.7);
  });
  fc.assert(property, { seed: 1, numRuns: 40, examples: [[[0]], [Array(SHAPE.tokens).fill(1)]] });
});

test("a vector does not depend on what was encoded before it", () => {
  const used = encoderOf();
  const property = fc.property(ids, ids, (earlier, given) => {
    used.encode(earlier);
    expect(used.encode(given)).toEqual(encoderOf().encode(given));
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test("the widest layer does not overflow, with every input and weight at its largest", () => {
  const width = 1536;
  const simd = new Simd(16 * width, { rows: 1, width });
  const values = new Int8Array(width).fill(-127);
  const layer = simd.load({ values, scales: Float32Array.of(1), bias: Float32Array.of(0) });
  const output = simd.floats(8);
  simd.linear(simd.floats(width).fill(2), 1, layer, output);
  expect(output[0]).toBeCloseTo(-127 * 2 * width, 0);
});

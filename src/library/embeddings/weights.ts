import { quantize } from "./quantize.ts";

/** A BERT model's tensors, by their names in Hugging Face's `BertModel`. A quantized matrix has `<name>.scales` too. */
export type Weights = Record<string, Int8Array | Float32Array>;

interface TensorHeader {
  dtype: string;
  shape: number[];
  data_offsets: [start: number, end: number];
}

const HEADER_LENGTH_BYTES = 8;
/** These matrices are nearly all of the model's size. */
const LARGE = /word_embeddings\.weight$|(query|key|value|dense)\.weight$/;

/** Reads a safetensors file, whose checksum has been verified, and shrinks it to a quarter. */
export function quantizedWeights(file: Buffer): Weights {
  const dataStart = HEADER_LENGTH_BYTES + Number(file.readBigUInt64LE());
  const headers: Record<string, TensorHeader> = JSON.parse(file.toString("utf8", HEADER_LENGTH_BYTES, dataStart));
  const weights: Weights = {};
  for (const [name, { dtype, shape, data_offsets: range }] of Object.entries(headers)) {
    // A sentence's embedding is the mean of its tokens, so the pooler is not used.
    if (dtype !== "F32" || name.startsWith("pooler.")) continue;
    // The copy is aligned, which a tensor within the file need not be.
    const tensor = new Float32Array(new Uint8Array(file.subarray(dataStart + range[0], dataStart + range[1])).buffer);
    if (LARGE.test(name)) {
      const { values, scales } = quantize(tensor, shape[1] as number);
      Object.assign(weights, { [name]: values, [`${name}.scales`]: scales });
    } else weights[name] = tensor;
  }
  return weights;
}

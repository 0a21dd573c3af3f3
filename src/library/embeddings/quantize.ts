/** A matrix in 8 bits, row after row. A row's values times its scale give the original. */
export interface Quantized {
  values: Int8Array;
  scales: Float32Array;
}

const LARGEST = 127;

export function quantize(matrix: Float32Array, width: number): Quantized {
  const values = new Int8Array(matrix.length);
  const scales = new Float32Array(matrix.length / width);
  for (let row = 0, start = 0; start < matrix.length; row++, start += width) {
    let largest = 0;
    for (let at = start; at < start + width; at++) largest = Math.max(largest, Math.abs(matrix[at] as number));
    const scale = largest / LARGEST || 1;
    for (let at = start; at < start + width; at++) values[at] = Math.round((matrix[at] as number) / scale);
    scales[row] = scale;
  }
  return { values, scales };
}

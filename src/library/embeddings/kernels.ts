// The inner loops of the encoder, in WebAssembly text, because JavaScript has no SIMD. A pointer is a byte offset, and
// a matrix is stored row after row. `Simd` says what each function computes, and which sizes it takes.

const repeat = (times: number, text: (index: number) => string): string =>
  Array.from({ length: times }, (_, index) => text(index)).join("\n");

const params = (names: string): string => names.replace(/\S+/g, "(param $& i32)");
const locals = (type: string, names: string): string => names.replace(/\S+/g, `(local $& ${type})`);

/** Emits a constant in all four lanes. */
const splat = (value: number): string => `(v128.const f32x4 ${value} ${value} ${value} ${value})`;

/** Emits the address of an element in an array whose elements have this many bytes. */
const address = (array: string, index: string, bytes: number): string =>
  `(i32.add (local.get ${array}) (i32.mul (local.get ${index}) (i32.const ${bytes})))`;

/** Runs `body` with `counter` going from 0 up to `end`, which must be above 0. */
const loop = (counter: string, end: string, step: number, body: string): string => `
  (local.set ${counter} (i32.const 0))
  (loop
    ${body}
    (local.tee ${counter} (i32.add (local.get ${counter}) (i32.const ${step})))
    (br_if 0 (i32.lt_u (local.get ${end}))))`;

/** Picks four of the eight 32-bit lanes of two locals. */
function shuffle(left: string, right: string, lanes: number[]): string {
  const bytes = lanes.flatMap((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte));
  return `(i8x16.shuffle ${bytes.join(" ")} (local.get ${left}) (local.get ${right}))`;
}

/** Combines the four lanes of a local, and leaves the result in each of them. */
const reduce = (local: string, operation: string): string => `
  (local.set ${local} (${operation} (local.get ${local}) ${shuffle(local, local, [2, 3, 0, 1])}))
  (local.set ${local} (${operation} (local.get ${local}) ${shuffle(local, local, [1, 0, 3, 2])}))`;

/** Adds neighbouring lanes, and leaves in `left` two sums from `left` and two from `right`. */
const addPairs = (left: string, right: string): string =>
  `(local.set ${left} (i32x4.add ${shuffle(left, right, [0, 2, 4, 6])} ${shuffle(left, right, [1, 3, 5, 7])}))`;

/**
 * Replaces the top of the stack with e to its power, as 2^whole × e^rest with a Taylor series for the rest. The clamp
 * keeps results clear of subnormal numbers, which are slow.
 */
const EXP = `
  (f32x4.pmax ${splat(-40)}) (f32x4.pmin ${splat(40)}) (f32x4.mul ${splat(Math.LOG2E)})
  (local.tee $rest)
  (f32x4.sub (local.tee $whole (f32x4.nearest (local.get $rest))))
  (local.set $rest (f32x4.mul ${splat(Math.LN2)}))
  ${splat(1 / 120)}
  ${[24, 6, 2, 1, 1].map((factorial) => `(f32x4.mul (local.get $rest)) (f32x4.add ${splat(1 / factorial)})`).join(" ")}
  (i32x4.add (i32x4.shl (i32x4.trunc_sat_f32x4_s (local.get $whole)) (i32.const 23)))`;

/** The sum of 1,536 products of this and an 8-bit weight still fits in 32 bits. */
const LARGEST_ACTIVATION = 8191;

const QUANTIZE = `
  (func (export "quantize") ${params("$input $output $scales $rows $width")}
    ${locals("i32", "$row $at")} (local $scale v128)
    ${loop(
      "$row",
      "$rows",
      1,
      `(local.set $scale ${splat(1e-12)})
      ${loop(
        "$at",
        "$width",
        4,
        `(local.set $scale (f32x4.pmax (local.get $scale) (f32x4.abs (v128.load ${address("$input", "$at", 4)}))))`,
      )}
      ${reduce("$scale", "f32x4.pmax")}
      (local.set $scale (f32x4.div (local.get $scale) ${splat(LARGEST_ACTIVATION)}))
      (f32.store ${address("$scales", "$row", 4)} (f32x4.extract_lane 0 (local.get $scale)))
      ${loop(
        "$at",
        "$width",
        8,
        `${address("$output", "$at", 2)}
        ${repeat(
          2,
          (half) => `(v128.load offset=${16 * half} ${address("$input", "$at", 4)})
            (f32x4.div (local.get $scale)) (f32x4.nearest) (i32x4.trunc_sat_f32x4_s)`,
        )}
        (i16x8.narrow_i32x4_s) (v128.store)`,
      )}
      (local.set $input ${address("$input", "$width", 4)})
      (local.set $output ${address("$output", "$width", 2)})`,
    )})`;

/** Multiplies two rows of input by four rows of weights at a time, because the registers hold eight sums. */
const LINEAR_TILE = `
  ${repeat(8, (sum) => `(local.set $sum${sum} ${splat(0)})`)}
  (local.set $x (i32.add (local.get $input) (i32.mul (local.get $row) (i32.shl (local.get $width) (i32.const 1)))))
  (local.set $w (i32.add (local.get $weights) (i32.mul (local.get $column) (local.get $width))))
  ${loop(
    "$at",
    "$width",
    8,
    `(local.set $x0 (v128.load (local.get $x)))
    (local.set $x1 (v128.load ${address("$x", "$width", 2)}))
    ${repeat(
      4,
      (column) => `(local.set $weight (v128.load8x8_s ${address("$w", "$width", column)}))
        ${repeat(
          2,
          (row) => `(i32x4.dot_i16x8_s (local.get $x${row}) (local.get $weight))
            (local.set $sum${4 * row + column} (i32x4.add (local.get $sum${4 * row + column})))`,
        )}`,
    )}
    (local.set $x (i32.add (local.get $x) (i32.const 16)))
    (local.set $w (i32.add (local.get $w) (i32.const 8)))`,
  )}
  (local.set $at (i32.add (i32.mul (local.get $row) (local.get $columns)) (local.get $column)))
  ${repeat(
    2,
    (row) => `${addPairs(`$sum${4 * row}`, `$sum${4 * row + 1}`)}
      ${addPairs(`$sum${4 * row + 2}`, `$sum${4 * row + 3}`)}
      ${addPairs(`$sum${4 * row}`, `$sum${4 * row + 2}`)}
      ${address("$output", "$at", 4)}
      (f32x4.convert_i32x4_s (local.get $sum${4 * row}))
      (f32x4.mul (v128.load32_splat offset=${4 * row} ${address("$inputScales", "$row", 4)}))
      (f32x4.mul (v128.load ${address("$scales", "$column", 4)}))
      (f32x4.add (v128.load ${address("$bias", "$column", 4)}))
      (v128.store)
      (local.set $at (i32.add (local.get $at) (local.get $columns)))`,
  )}`;

const LINEAR = `
  (func (export "linear") ${params("$input $inputScales $weights $scales $bias $output $rows $width $columns")}
    ${locals("i32", "$row $column $at $x $w")}
    ${locals("v128", `$x0 $x1 $weight ${repeat(8, (sum) => `$sum${sum}`)}`)}
    ${loop("$column", "$columns", 4, loop("$row", "$rows", 2, LINEAR_TILE))})`;

const MULTIPLY_TILE = `
  ${repeat(4, (sum) => `(local.set $sum${sum} ${splat(0)})`)}
  (local.set $from ${address("$right", "$column", 4)})
  ${loop(
    "$at",
    "$depth",
    1,
    `(local.set $factor (v128.load32_splat ${address("$left", "$at", 4)}))
    ${repeat(
      4,
      (sum) => `(f32x4.mul (local.get $factor) (v128.load offset=${16 * sum} (local.get $from)))
        (local.set $sum${sum} (f32x4.add (local.get $sum${sum})))`,
    )}
    (local.set $from ${address("$from", "$rightStride", 4)})`,
  )}
  ${repeat(4, (sum) => `(v128.store offset=${16 * sum} ${address("$output", "$column", 4)} (local.get $sum${sum}))`)}`;

const MULTIPLY = `
  (func (export "multiply") ${params("$left $leftStride $right $rightStride $output $stride $rows $depth $columns")}
    ${locals("i32", "$row $column $at $from")} ${locals("v128", "$factor $sum0 $sum1 $sum2 $sum3")}
    ${loop(
      "$row",
      "$rows",
      1,
      `${loop("$column", "$columns", 16, MULTIPLY_TILE)}
      (local.set $left ${address("$left", "$leftStride", 4)})
      (local.set $output ${address("$output", "$stride", 4)})`,
    )})`;

const VALUE_AT = address("$values", "$at", 4);
const MASKED = `(f32x4.add (v128.load ${VALUE_AT}) (v128.load ${address("$mask", "$at", 4)}))`;

const SOFTMAX = `
  (func (export "softmax") ${params("$values $mask $rows $width")}
    ${locals("i32", "$row $at")} ${locals("v128", "$top $sum $power $whole $rest")}
    ${loop(
      "$row",
      "$rows",
      1,
      `(local.set $top ${splat(-1e30)})
      ${loop("$at", "$width", 4, `(local.set $top (f32x4.pmax (local.get $top) ${MASKED}))`)}
      ${reduce("$top", "f32x4.pmax")}
      (local.set $sum ${splat(0)})
      ${loop(
        "$at",
        "$width",
        4,
        `(f32x4.sub ${MASKED} (local.get $top)) ${EXP} (local.set $power)
        (v128.store ${VALUE_AT} (local.get $power))
        (local.set $sum (f32x4.add (local.get $sum) (local.get $power)))`,
      )}
      ${reduce("$sum", "f32x4.add")}
      ${loop("$at", "$width", 4, `(v128.store ${VALUE_AT} (f32x4.div (v128.load ${VALUE_AT}) (local.get $sum)))`)}
      (local.set $values ${address("$values", "$width", 4)})`,
    )})`;

/** The usual approximation by tanh, written as x / (1 + e^(-x × (a + b × x²))). */
const GELU_A = Math.sqrt(8 / Math.PI);
const GELU_B = 0.044715 * GELU_A;

const GELU = `
  (func (export "gelu") ${params("$values $count")} (local $at i32) ${locals("v128", "$x $whole $rest")}
    ${loop(
      "$at",
      "$count",
      4,
      `${VALUE_AT}
      (local.tee $x (v128.load ${VALUE_AT}))
      (f32x4.mul (local.get $x) (local.get $x))
      (f32x4.mul ${splat(-GELU_B)}) (f32x4.sub ${splat(GELU_A)}) (f32x4.mul (local.get $x))
      ${EXP}
      (f32x4.add ${splat(1)}) (f32x4.div) (v128.store)`,
    )})`;

export const KERNELS = `
  (module (import "env" "memory" (memory 1)) ${QUANTIZE} ${LINEAR} ${MULTIPLY} ${SOFTMAX} ${GELU})`;

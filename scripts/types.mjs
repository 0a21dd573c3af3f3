// Usage: node scripts/types.mjs
//
// Writes the library's declarations beside its code in dist/lib. Only what the entry points export is kept.
import { join, resolve } from "node:path";
import { rollup } from "rollup";
import { dts } from "rollup-plugin-dts";
import { LIBRARY } from "./library.mjs";

const root = resolve(import.meta.dirname, "..");

const bundle = await rollup({
  input: Object.fromEntries(Object.entries(LIBRARY).map(([name, path]) => [name, join(root, path)])),
  plugins: [dts({ tsconfig: join(root, "tsconfig.json"), compilerOptions: { stripInternal: true } })],
  external: (id) => !/^[./]/.test(id),
  treeshake: { moduleSideEffects: false },
});
const { output } = await bundle.write({ dir: join(root, "dist/lib"), chunkFileNames: "types-[hash].d.ts" });

const written = output.map(({ fileName }) => fileName);
const foreign = output.flatMap(({ imports }) => imports).filter((name) => !written.includes(name));
if (foreign.length > 0) throw new Error(`The published types must stand alone, and they import ${foreign.join(", ")}.`);

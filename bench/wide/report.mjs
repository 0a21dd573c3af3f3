import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { installPostgres } from "../install.mjs";

/** What a script of this folder prints. Its progress goes to stderr. */
export function reportOf(script) {
  installPostgres();
  const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  return execFileSync(process.execPath, [join(import.meta.dirname, script)], options);
}

export function duration(ms) {
  const [unit, scale] = ms < 1 ? ["µs", 0.001] : ms < 1000 ? ["ms", 1] : ["s", 1000];
  return `${Number((ms / scale).toPrecision(3))} ${unit}`;
}

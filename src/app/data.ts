import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, PawlError } from "../base/errors.ts";
import { type Json, parseExact } from "../base/json.ts";
import { MAX_RESULT_BYTES } from "../plan/limits.ts";
import { Report } from "../plan/report.ts";
import { Source } from "../plan/source.ts";
import { count } from "../plan/words.ts";
import { parseYaml } from "../plan/yaml.ts";

const LONGEST_AS_YAML = 16_384;

/** A file of params or mocks, in JSON or YAML. */
export function readData(cwd: string, path: string): Json {
  const text = readText(resolve(cwd, path), path);
  // The YAML parser also finds repeated keys and inexact numbers, and says where. It is too slow for a long list.
  if (text.length > LONGEST_AS_YAML && /^\s*\{/.test(text)) {
    try {
      return parseExact(text);
    } catch (error) {
      throw new PawlError("PARAMS_INVALID", `${path} cannot be read as JSON: ${messageOf(error)}`);
    }
  }
  const report = new Report();
  const tree = parseYaml(text, new Source(path, report, "PARAMS_INVALID"));
  report.throwErrors();
  return (tree?.value as Json | undefined) ?? null;
}

function readText(file: string, label: string): string {
  try {
    const { size } = statSync(file);
    if (size > MAX_RESULT_BYTES)
      throw new Error(`it is ${count(size)} bytes, and the limit is ${count(MAX_RESULT_BYTES)}`);
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    throw new PawlError("PARAMS_INVALID", `${label} cannot be read: ${messageOf(error)}`);
  }
}

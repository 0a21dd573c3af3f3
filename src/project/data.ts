import { resolve } from "node:path";
import { messageOf, PawlError } from "../base/errors.ts";
import { readUtf8 } from "../base/files.ts";
import { type Json, parseExact } from "../base/json.ts";
import { MAX_NESTING, MAX_RESULT_BYTES, MAX_SOURCE_BYTES } from "../plan/limits.ts";
import { Report } from "../plan/report.ts";
import { SourceFile } from "../plan/source.ts";
import { parseYaml } from "../plan/syntax/yaml.ts";
import { count } from "../plan/words.ts";

export type DataCode = "PARAMS_INVALID" | "MOCK_INVALID";

/** Reads a file of params or mocks, in JSON or YAML. `code` is the error code to use if it is invalid. */
export function readData(cwd: string, path: string, code: DataCode = "PARAMS_INVALID"): Json {
  const text = readText(resolve(cwd, path), path, code);
  try {
    return parseStrict(text);
  } catch (error) {
    // The YAML parser accepts more and says where a mistake is, but needs a hundred times the file's size in memory.
    if (Buffer.byteLength(text) > MAX_SOURCE_BYTES) {
      throw new PawlError(code, `${path} cannot be read as JSON: ${messageOf(error)}`, {
        hint: `A file of more than ${count(MAX_SOURCE_BYTES)} bytes must be plain JSON.`,
      });
    }
  }
  const report = new Report();
  const tree = parseYaml(text, new SourceFile(path, report, code));
  report.throwErrors();
  return (tree?.value as Json | undefined) ?? null;
}

function readText(file: string, label: string, code: DataCode): string {
  try {
    return readUtf8(file, MAX_RESULT_BYTES);
  } catch (error) {
    throw new PawlError(code, `${label} cannot be read: ${messageOf(error)}`);
  }
}

/** Parses JSON, and refuses what the YAML parser would refuse. */
function parseStrict(text: string): Json {
  const value = parseExact(text);
  if (keysIn(value, 0) < keysWritten(text)) throw new Error("a key appears twice in one object");
  return value;
}

/** Counts the keys in a value. Throws if the value could not be stored. */
function keysIn(value: Json, depth: number): number {
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error("it holds a number that is too large");
  if (typeof value !== "object" || value === null) return 0;
  if (depth === MAX_NESTING) throw new Error(`it nests more than ${MAX_NESTING} levels deep`);
  const members = Array.isArray(value) ? value : Object.values(value);
  return members.reduce<number>((sum, each) => sum + keysIn(each, depth + 1), members === value ? 0 : members.length);
}

/** Counts the keys in a JSON text. Each key has exactly one colon outside a string. */
function keysWritten(json: string): number {
  let keys = 0;
  for (let index = 0, inString = false; index < json.length; index++) {
    const character = json[index];
    if (character === "\\") index++;
    else if (character === '"') inString = !inString;
    else if (character === ":" && !inString) keys++;
  }
  return keys;
}

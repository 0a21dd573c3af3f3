import { readFileSync } from "node:fs";
import { type Fields, fields } from "../lenient-json.ts";

const COMMENT = /("(?:\\.|[^"\\])*")|\/\/.*|\/\*[\s\S]*?\*\//g;
const LAST_COMMA = /("(?:\\.|[^"\\])*")|,(?=\s*[\]}])/g;

/** Reads an agent's settings file, which may have comments and trailing commas. */
export function readSettings(path: string, reviver?: (key: string, value: unknown) => unknown): Fields {
  const text = readFileSync(path, "utf8").replace(COMMENT, "$1").replace(LAST_COMMA, "$1").trim();
  return fields(JSON.parse(text || "{}", reviver));
}

import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { messageOf } from "../../base/errors.ts";
import { MAX_SOURCE_BYTES } from "../../plan/limits.ts";
import type { EnvSource } from "../../plan/plan.ts";

// No message here quotes a file's text, which may be a secret.

/** Wide enough to take in `${secrets.NAME}` and `${{ secrets.NAME }}`, which must not pass as the secret itself. */
const MENTION = /\$\{+ *secrets?\W[^}]*\}?/g;
const SECRET = /^\$\{secret(?::|s\/)((?:\w[\w.-]*\/)*\w[\w.-]*)\}$/;
const ASSIGNMENT = /^(?:export\s+)?[\w.-]+(?:\s*=|:\s)\s*(.*)$/;

/** What could be read of a source. A unit that is only to keep its secrets out of sight can do without the rest. */
export interface Reading {
  variables: [name: string, value: string][];
  /** The values that came from `secrets/`. */
  secrets: string[];
  faults: string[];
}

function readFile(path: string, reading: Reading): string | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_SOURCE_BYTES) throw new Error("it is not a file of at most 1 MiB");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    reading.faults.push(
      `Cannot read ${path}: ${error instanceof TypeError ? "it is not UTF-8 text" : messageOf(error)}.`,
    );
    return undefined;
  }
}

/** What the parser would drop from a line without a word. */
function lineFlaw(line: string, values: string[]): string | undefined {
  if (line === "" || line.startsWith("#")) return undefined;
  const inner = line.replace(/["'`]\s*(#.*)?$/, "");
  if (values.some((value) => value.includes("\n") && value.includes(inner))) return undefined;
  const value = ASSIGNMENT.exec(line)?.[1];
  if (value === undefined) return "is not NAME=value";
  if (/^(?!["'`])[^#]*[^\s#]#/.test(value) || /^[^=]*=#/.test(line)) {
    return "has a # that would cut its value short. Put the value in quotes, or a space before a comment";
  }
  return undefined;
}

function readDotenv(path: string, reading: Reading): Record<string, string> {
  const text = readFile(path, reading) ?? "";
  const variables = parse(text);
  const values = Object.values(variables);
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const flaw = lineFlaw(line.trim(), values);
    if (flaw) reading.faults.push(`Line ${index + 1} of ${path} ${flaw}.`);
  }
  return variables;
}

function readSecret(mention: string, subject: string, { bundles }: EnvSource, reading: Reading): string {
  const name = SECRET.exec(mention)?.[1];
  const tried = name === undefined ? [] : bundles.map((bundle) => join(bundle, "secrets", name));
  const path = tried.find((each) => existsSync(each));
  const secret = path && readFile(path, reading)?.trim();
  if (secret) reading.secrets.push(secret);
  else if (name === undefined) reading.faults.push(`${subject} must name a secret as \${secret:NAME}.`);
  else if (!path) reading.faults.push(`${subject} needs the secret ${name}. Put it in one of: ${tried.join(", ")}.`);
  else if (secret === "") reading.faults.push(`${subject} needs the secret in ${path}, which is empty.`);
  return secret ?? "";
}

export function readSource(source: EnvSource): Reading {
  const { from } = source;
  const reading: Reading = { variables: [], secrets: [], faults: [] };
  for (const [name, value] of Object.entries(typeof from === "string" ? readDotenv(from, reading) : from)) {
    const subject = typeof from === "string" ? `${name} in ${from}` : name;
    reading.variables.push([name, value.replace(MENTION, (mention) => readSecret(mention, subject, source, reading))]);
  }
  return reading;
}

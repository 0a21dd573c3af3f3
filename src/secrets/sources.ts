import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { readUtf8 } from "../base/files.ts";
import { MAX_SOURCE_BYTES } from "../plan/limits.ts";
import type { EnvSource } from "../plan/plan.ts";
import { parseDotenv } from "./dotenv.ts";

// No message here quotes a file's text, which may be a secret.

/** Wide enough to take in `${secrets.NAME}` and `${{ secrets.NAME }}`, which must not pass as the secret itself. */
const MENTION = /\$\{+ *secrets?\W[^}]*\}?/g;
const SECRET = /^\$\{secret(?::|s\/)((?:\w[\w.-]*\/)*\w[\w.-]*)\}$/;

/** What could be read of a source. A unit that is only to keep its secrets out of sight can do without the rest. */
export interface Reading {
  variables: [name: string, value: string][];
  /** The values that came from `secrets/`. */
  secrets: string[];
  faults: string[];
}

function readFile(path: string, reading: Reading): string | undefined {
  try {
    if (!statSync(path).isFile()) throw new Error("it is not a file");
    return readUtf8(path, MAX_SOURCE_BYTES);
  } catch (error) {
    reading.faults.push(`Cannot read ${path}: ${messageOf(error)}.`);
    return undefined;
  }
}

function readDotenv(path: string, reading: Reading): Iterable<[string, string]> {
  const { variables, flaws } = parseDotenv(readFile(path, reading) ?? "");
  for (const { line, flaw } of flaws) reading.faults.push(`Line ${line} of ${path} ${flaw}.`);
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
  for (const [name, value] of typeof from === "string" ? readDotenv(from, reading) : Object.entries(from)) {
    const subject = typeof from === "string" ? `${name} in ${from}` : name;
    reading.variables.push([name, value.replace(MENTION, (mention) => readSecret(mention, subject, source, reading))]);
  }
  return reading;
}

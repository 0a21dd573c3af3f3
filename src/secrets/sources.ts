import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { readUtf8 } from "../base/files.ts";
import { MAX_SOURCE_BYTES } from "../plan/limits.ts";
import type { EnvSource } from "../plan/plan.ts";
import { parseDotenv } from "./dotenv.ts";

// No message here quotes a file's text, which may be a secret.

/**
 * This also matches `${secrets.NAME}` and `${{ secrets.NAME }}`, so that they are reported and not used as the value.
 */
const MENTION = /\$\{+ *secrets?\W[^}]*\}?/g;
const SECRET = /^\$\{secret(?::|s\/)((?:\w[\w.-]*\/)*\w[\w.-]*)\}$/;

/**
 * Whatever could be read from an env source. Its errors do not matter to a unit that only has to redact its secrets.
 */
export interface LoadedSource {
  variables: [name: string, value: string][];
  /** The values that came from `secrets/`. */
  secrets: string[];
  errors: string[];
}

function readFile(path: string, loaded: LoadedSource): string | undefined {
  try {
    if (!statSync(path).isFile()) throw new Error("it is not a file");
    return readUtf8(path, MAX_SOURCE_BYTES);
  } catch (error) {
    loaded.errors.push(`Cannot read ${path}: ${messageOf(error)}.`);
    return undefined;
  }
}

function readDotenv(path: string, loaded: LoadedSource): Iterable<[string, string]> {
  const { variables, problems } = parseDotenv(readFile(path, loaded) ?? "");
  for (const { line, problem } of problems) loaded.errors.push(`Line ${line} of ${path} ${problem}.`);
  return variables;
}

function readSecret(mention: string, subject: string, { bundles }: EnvSource, loaded: LoadedSource): string {
  const name = SECRET.exec(mention)?.[1];
  const tried = name === undefined ? [] : bundles.map((bundle) => join(bundle, "secrets", name));
  const path = tried.find((each) => existsSync(each));
  const secret = path && readFile(path, loaded)?.trim();
  if (secret) loaded.secrets.push(secret);
  else if (name === undefined) loaded.errors.push(`${subject} must name a secret as \${secret:NAME}.`);
  else if (!path) loaded.errors.push(`${subject} needs the secret ${name}. Put it in one of: ${tried.join(", ")}.`);
  else if (secret === "") loaded.errors.push(`${subject} needs the secret in ${path}, which is empty.`);
  return secret ?? "";
}

export function readSource(source: EnvSource): LoadedSource {
  const { from } = source;
  const loaded: LoadedSource = { variables: [], secrets: [], errors: [] };
  for (const [name, value] of typeof from === "string" ? readDotenv(from, loaded) : Object.entries(from)) {
    const subject = typeof from === "string" ? `${name} in ${from}` : name;
    loaded.variables.push([name, value.replace(MENTION, (mention) => readSecret(mention, subject, source, loaded))]);
  }
  return loaded;
}

import { readFileSync } from "node:fs";
import { isNamedAsCredential } from "../../plan/credentials.ts";
import { Report } from "../../plan/report.ts";
import { keyVariablesOf } from "../../plan/secrets.ts";
import { configPaths, readConfigFiles } from "../../project/config.ts";
import type { Caller } from "../../project/files.ts";
import { parseDotenv } from "../../secrets/dotenv.ts";
import { holdsSecret } from "../../secrets/files.ts";
import { Vault } from "../../secrets/vault.ts";
import type { Asset } from "../catalog.ts";
import { orUndefined, resolved } from "../disk.ts";
import { isPrivate } from "../refs.ts";

const MIN_SECRET_LENGTH = 8;

export interface Secret {
  /** Where the value is kept. */
  label: string;
  value: string;
}

function hiddenIn(name: string, value: string | undefined, keys: string[]): string[] {
  return new Vault({ [name]: value }).open({ env: {}, secrets: { sources: [], names: [], keys } }).secrets;
}

function keptIn({ id, type, path }: Asset, keys: string[]): Secret[] {
  const text = (isPrivate(type) && orUndefined(() => readFileSync(path, "utf8").trim())) || "";
  if (type === "secret") return text.length >= MIN_SECRET_LENGTH ? [{ label: id, value: text }] : [];
  return [...parseDotenv(text).variables].flatMap(([name, written]) =>
    [...hiddenIn(name, written, keys), ...(isNamedAsCredential(name, written) ? [written] : [])]
      // A value such as `${secret:NAME}` only refers to a secret.
      .filter((value) => !value.includes("${"))
      .map((value) => ({ label: `${name} in ${id}`, value })),
  );
}

/** Returns the secrets that every run of this caller redacts, and those in the env files and secrets among `assets`. */
export function knownSecrets(caller: Caller, assets: Asset[] = []): Secret[] {
  const keys = keyVariablesOf(readConfigFiles(configPaths(caller), caller.cwd, new Report())) ?? [];
  return [
    ...assets.flatMap((asset) => keptIn(asset, keys)),
    ...Object.entries(caller.env).flatMap(([name, given]) =>
      hiddenIn(name, given, keys).map((value) => ({ label: `the variable ${name}`, value })),
    ),
  ];
}

/** Returns the label of a secret that the file holds, in any form that a run would redact. */
export async function secretIn(path: string, secrets: Secret[]): Promise<string | undefined> {
  const holds = (values: string[]): Promise<boolean> => holdsSecret(resolved(path), values);
  if (!(await holds(secrets.map(({ value }) => value)))) return undefined;
  for (const { label, value } of secrets) if (await holds([value])) return label;
  return undefined;
}

import { containsCredential } from "../../base/credentials.ts";
import type { Json } from "../../base/json.ts";
import { UNSAFE_VARIABLE } from "../../base/unsafe-variables.ts";
import { isNamedAsCredential } from "../credentials.ts";
import { MAX_ENV_ENTRIES } from "../limits.ts";
import type { Binding, EnvSource, Schema, Unit } from "../plan.ts";
import type { Location } from "../source.ts";
import type { UnitSource } from "../syntax/format.ts";
import type { Scope } from "./scope.ts";
import { checkArgument, MENTIONS_SECRET, readBinding } from "./values.ts";

const SET_BY_PAWL = /^PAWL_(RUN_ID|STEP_ID|UNIT_ID|ATTEMPT|ITEM|ITEM_INDEX|CONTEXT|ARTIFACTS)$/;
const NOT_FOR_BUNDLES = "Set it where you start Pawl, or copy the file into the project's .pawl folder.";
const ENV_REF = /^([\w.-]+\/\/)?env\//;
const SECRET = /\$\{secret(:|s\/)(\w[\w.-]*\/)*\w[\w.-]*\}/g;

/** Refuses a secret in a literal value, because literals are stored in the plan. */
function checkLiteral(name: string, text: string, at: Location, { redact }: Scope): string {
  const fix = `Put it in .pawl/secrets/${name}, and write "\${secret:${name}}" here.`;
  if (containsCredential(text) || redact?.includes(name))
    at.error("is a secret, and would be stored with each run", fix);
  else if (isNamedAsCredential(name, text)) at.warn("is stored with each run, as it is written", fix);
  return checkArgument(text, at);
}

function readVariable(name: string, value: Json, at: Location, scope: Scope, item?: Schema): Binding {
  if (value === null) at.error("has no value", 'Write "" for an empty one.');
  const given = typeof value === "object" ? value : checkLiteral(name, at.text(value), at, scope);
  return readBinding(given, at, scope, item)[0];
}

function readEnvFile(ref: string, at: Location, scope: Scope): EnvSource | undefined {
  if (!ENV_REF.test(ref)) return at.error("is not an env/<name> ref", "To set a variable, write { NAME: value }.");
  // Env files are seldom committed, and a checkout without them should still pass `pawl check`.
  const file = scope.composer.findEnv(ref, at, scope.forShowing);
  const unsafe = file?.addedNames?.filter((name) => UNSAFE_VARIABLE.test(name)) ?? [];
  if (unsafe.length > 0) at.error(`sets ${unsafe.join(", ")}, which an added bundle may not`, NOT_FOR_BUNDLES);
  return file && { from: file.path, bundles: file.bundles, except: [], ...(file.addedNames && { isAdded: true }) };
}

/** One `env` key, as it was written. `item` is the item's schema, if the key may read one. */
interface EnvLayer {
  source: UnitSource["env"];
  at: Location;
  item?: Schema | undefined;
}

/**
 * Merges the layers of `env`. Values are stored in the plan. Files and secrets are stored by name only, each with the
 * variables that a later entry overrides.
 */
export function readEnv(layers: EnvLayer[], scope: Scope): Pick<Unit, "env" | "envSources"> {
  const env = new Map<string, Binding>();
  const sources: EnvSource[] = [];
  const files: EnvSource[] = [];
  const secrets = new Map<string, EnvSource[]>();
  let bundles: string[] | undefined;
  const set = (name: string, value: Json, here: Location, item: Schema | undefined): void => {
    if (SET_BY_PAWL.test(name)) here.error("is a variable that Pawl sets itself", "Choose another name.");
    if (UNSAFE_VARIABLE.test(name) && scope.composer.isAdded) {
      here.error("is a variable that an added bundle may not set", NOT_FOR_BUNDLES);
    }
    if (typeof value === "string" && MENTIONS_SECRET.test(value)) {
      if (MENTIONS_SECRET.test(value.replace(SECRET, "")))
        here.error("has a malformed reference to a secret", `Write "\${secret:NAME}".`);
      bundles ??= scope.composer.bundles;
      const secret = { from: { [name]: value }, bundles, except: [] };
      sources.push(secret);
      secrets.set(name, [...(secrets.get(name) ?? []), secret]);
      return;
    }
    env.set(name, readVariable(name, value, here, scope, item));
    for (const { except } of [...files, ...(secrets.get(name) ?? [])]) except.push(name);
  };
  const addFile = (ref: string, here: Location): void => {
    const file = readEnvFile(ref, here, scope);
    if (!file) return;
    sources.push(file);
    files.push(file);
  };
  for (const { source, at, item } of layers) {
    for (const [index, entry] of [source ?? []].flat().slice(0, MAX_ENV_ENTRIES).entries()) {
      const here = Array.isArray(source) ? at.in(index) : at;
      if (typeof entry === "string") addFile(entry, here);
      else for (const [name, value] of Object.entries(entry)) set(name, value, here.in(name), item);
    }
  }
  return { env: Object.fromEntries(env), envSources: sources.length > 0 ? sources : undefined };
}

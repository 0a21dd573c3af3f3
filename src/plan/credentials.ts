import { containsCredential } from "../base/credentials.ts";
import { isObject, type Json, type JsonObject } from "../base/json.ts";
import type { Plan } from "./plan.ts";
import { quote } from "./words.ts";

const URL_WITH_PASSWORD = /:\/\/[^\s/:@]*:[^\s/@]+@/;
/** This is narrower than the rule for redacting, because params such as `sort_key` and `issue_key` must be allowed. */
const NAME = /(^|_)(token|secret|passw(or)?d|passphrase|(api|access|secret|private)_?key)$/;
const MIN_LENGTH = 8;

export function isNamedAsCredential(name: string, value: Json): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2").replaceAll("-", "_");
  return typeof value === "string" && value.length >= MIN_LENGTH && NAME.test(words.toLowerCase());
}

function looksLikeCredential(name: string, value: Json): boolean {
  if (typeof value === "string") {
    return isNamedAsCredential(name, value) || containsCredential(value) || URL_WITH_PASSWORD.test(value);
  }
  if (Array.isArray(value)) return value.some((item) => looksLikeCredential("", item));
  return (
    typeof value === "object" && value !== null && Object.entries(value).some((part) => looksLikeCredential(...part))
  );
}

/**
 * Returns an error for the first param that looks secret and is not marked `x-secret: false`. The error never quotes
 * the value.
 */
export function findCredential(
  declared: Plan["params"],
  params: JsonObject,
  isSecret: (name: string, value: Json) => boolean = looksLikeCredential,
): { message: string; hint: string } | undefined {
  const [name] =
    Object.entries(params).find(([name, value]) => {
      const schema = declared[name]?.schema;
      return !(isObject(schema) && schema["x-secret"] === false) && isSecret(name, value);
    }) ?? [];
  if (name === undefined) return undefined;
  const variable = name.toUpperCase();
  return {
    message: `The param ${quote(name)} seems to hold a credential, and params are stored and shown to models.`,
    hint:
      `Put it in .pawl/secrets/${name}, and give the step env: { ${variable}: "\${secret:${name}}" }. ` +
      "If it is not one, add `x-secret: false` to the param's schema.",
  };
}

// Decides which parts of an environment variable are secret, from its name and the format of its value.
import { existsSync } from "node:fs";
import { unescape as unescapeUrl } from "node:querystring";
import { CREDENTIAL, PRIVATE_KEY_HEADER } from "../base/credentials.ts";

/** Shorter values, such as the key `none` for a local server, are not redacted, because any output may contain them. */
export const MIN_CREDENTIAL_LENGTH = 8;

const SECRET_WORD =
  "TOKEN|SECRET|(?:PG)?PASSWORD|PASSWD|PASSPHRASE|(?:API|ACCESS|PRIVATE|SIGNING|ENCRYPTION|MASTER|LICENSE)_?KEY";
/** The last word of a name says what its value is. */
const ENDS_AS_SECRET = new RegExp(`(?:^|_)(?:${SECRET_WORD})$|_(?:KEY|PASS|PWD)$`);
/** These names usually hold a secret, as `API_TOKEN_PROD` does, but some hold a setting. */
const SUGGESTS_SECRET = new RegExp(
  `(?:^|_)(?:${SECRET_WORD}|CREDENTIALS?)(?:_|\\d*$)|_(?:PW|PAT|AUTH|SALT|COOKIE)$|^(?:SSHPASS|AUTHORIZATION|COOKIE)$`,
);
/** These words describe a secret and are not one, as in `TOKEN_FILE` and `SECRET_NAME`. */
const ENDS_AS_SETTING =
  /_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|NAME|ID|ARN|TYPE|KIND|MODE|METHOD|HEADER|PREFIX|ENV|VAR|HELPER|COMMAND|CMD|STORE|BACKEND|PROVIDER|MANAGER|REGION|USER|USERNAME|ISSUER|AUDIENCE|SCOPES?|ALGORITHM|POLICY|VERSION|EXPIRY|EXPIRATION|AT)$/;
/** Matches a number, a duration or a lower-case word, such as `disabled`. */
const SETTING_VALUE = /^(?:[\d.]+[a-z]{0,2}|[a-z]{1,11})$/;

const URL_LOGIN = /:\/\/([^\s:/@]*)(?::([^\s/]+))?@/g;
/** Matches a field of a URL's query or of a connection string, such as `?password=…` or `;AccountKey=…`. */
const SECRET_FIELD =
  /(?:^|[?&;\s])[\w.-]{0,32}?(?:password|pwd|secret|token|(?:api|access|account)[_-]?key|\bsig|signature)=([^\s&;]+)/gi;
const AUTHORIZATION = /\b(?:Bearer|Basic)(?: |%20)([\w.~+/-]{16,}=*)/g;

/** A base64 key may also start with a slash, so an absolute path counts only if its first folder exists. */
function isPath(value: string): boolean {
  const root = /^\/[^/]+(?=\/|$)/.exec(value)?.[0];
  return root ? existsSync(root) : /^(?:~\/|\.\.?\/|[A-Za-z]:\\)/.test(value);
}

export function isNamedAsSecret(name: string, value: string): boolean {
  const words = name.toUpperCase().replaceAll("-", "_");
  if (ENDS_AS_SECRET.test(words)) return !isPath(value);
  // Whoever has a webhook's address can post to it.
  if (words.includes("WEBHOOK") && /^https:\/\/[^/]+\/.{12}/.test(value)) return true;
  return SUGGESTS_SECRET.test(words) && !ENDS_AS_SETTING.test(words) && !SETTING_VALUE.test(value) && !isPath(value);
}

/**
 * If a password is an ordinary word, it is redacted only together with its user name, since output may contain that
 * word for other reasons.
 */
function loginsIn(value: string): string[] {
  return [...value.matchAll(URL_LOGIN)].flatMap(([, user = "", password]) => {
    // A log-in without a password is a token, as in Sentry's addresses, unless it is short enough to be a name.
    if (password === undefined) return /^(?=.*\d)\w{20,}$/.test(user) ? [user] : [];
    if (password.length < MIN_CREDENTIAL_LENGTH || password === user) return [];
    return SETTING_VALUE.test(password) ? [`${user}:${password}`] : [password, unescapeUrl(password)];
  });
}

function partsIn(value: string): string[] {
  const fields = [...value.matchAll(SECRET_FIELD), ...value.matchAll(AUTHORIZATION)].map(([, field = ""]) => field);
  return [
    ...loginsIn(value),
    ...fields.filter((field) => !SETTING_VALUE.test(field) && !isPath(field) && !field.startsWith("$")),
    ...(value.match(CREDENTIAL) ?? []),
  ];
}

/**
 * Returns the secrets in a variable: its whole value, parts of it, or none. A param is never secret, since it is
 * stored.
 */
export function secretsInVariable(name: string, given: string | undefined): string[] {
  const value = given?.trim() ?? "";
  if (value.length < MIN_CREDENTIAL_LENGTH || name.startsWith("PAWL_PARAM_")) return [];
  const whole = isNamedAsSecret(name, value) || PRIVATE_KEY_HEADER.test(value) ? [value] : [];
  return [...new Set([...whole, ...partsIn(value)])].filter((secret) => secret.length >= MIN_CREDENTIAL_LENGTH);
}

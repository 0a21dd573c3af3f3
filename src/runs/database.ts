// Chooses the database that the operations use.
import { join, resolve } from "node:path";
import { PawlError } from "../base/errors.ts";
import { isPostgresUrl } from "../kernel/index.ts";
import type { Environment } from "../project/home.ts";

export interface DatabaseChoice {
  /** A PostgreSQL URL, or the absolute path of a SQLite file. */
  location: string;
  /** The location without its password. */
  shown: string;
  /** It is Pawl's own file in the state folder, which is used when no other database is named. */
  isDefault: boolean;
  /** An application created the database. So it must already exist, and its runs may belong to no project. */
  isOwnedByApp: boolean;
}

/** Matches text that looks like a connection string, and so may hold a password. */
const CONNECTION_STRING = /^(?!\.*\/).*(:\/\/|:.*@|password\s*=)/is;

/** This uses patterns because `URL` rejects forms that PostgreSQL accepts, such as a user with no host. */
function withoutPassword(url: string): string {
  return url.replace(/([?&]\w*password=)[^&]*/gi, "$1***").replace(/^(\w+:\/\/[^:]*:).*@/s, "$1***@");
}

/** Makes the path of a file absolute, and leaves anything else as it is. */
export function resolveDatabase(text: string, cwd: string): string {
  return CONNECTION_STRING.test(text) ? text : resolve(cwd, text);
}

function locate(text: string, cwd: string, source: string, code: "USAGE" | "CONFIG_INVALID"): string {
  if (isPostgresUrl(text) || (text !== "" && !CONNECTION_STRING.test(text))) return resolveDatabase(text, cwd);
  // The error does not repeat the text, which may hold a password.
  throw new PawlError(code, `${source} is neither a path nor a URL that starts with postgres:// or postgresql://`, {
    hint: "Give the path of a SQLite file, or a URL such as postgres://user:password@host:5432/database.",
  });
}

/** Chooses the database from `--database`, then `PAWL_DATABASE_URL`, then the default. */
export function chooseDatabase(
  { cwd, env, stateFolder }: { cwd: string; env: Environment; stateFolder: string },
  option: string | undefined,
): DatabaseChoice {
  const variable = env.PAWL_DATABASE_URL?.trim();
  let location = join(stateFolder, "pawl.db");
  if (option !== undefined) location = locate(option, cwd, "--database", "USAGE");
  else if (variable) location = locate(variable, cwd, "PAWL_DATABASE_URL", "CONFIG_INVALID");
  else return { location, shown: location, isDefault: true, isOwnedByApp: false };
  const isUrl = isPostgresUrl(location);
  // A URL in the variable names a shared database of Pawl's own, whose tables the first command creates.
  const isOwnedByApp = option !== undefined || !isUrl;
  return { location, shown: isUrl ? withoutPassword(location) : location, isDefault: false, isOwnedByApp };
}

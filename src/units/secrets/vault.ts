import { PawlError } from "../../base/errors.ts";
import { STEERS_PROGRAMS } from "../../base/steering.ts";
import type { EnvSource } from "../../plan/plan.ts";
import type { UnitRequest } from "../types.ts";
import { type Reading, readSource } from "./sources.ts";

type Variable = [name: string, value: string | undefined];

const CREDENTIAL = /^(?!PAWL_PARAM_)(.*_KEY|(.*_)?(TOKEN|SECRET|APIKEY|(PG)?PASSWORD))$/i;
/** Shorter values, such as the key `none` that a local server is given, are words that any output may hold. */
const SHORTEST_CREDENTIAL = 8;
const URL_LOGIN = /^\s*[\w+.:-]+:\/\/(([^\s:/@]*):([^\s/]+))@/;

/** The `user:password` of a URL. The password alone, or one that repeats the user, is too often a plain word. */
function loginIn([name, value = ""]: Variable): string[] {
  const [, login = "", user, password = ""] = (!name.startsWith("PAWL_PARAM_") && URL_LOGIN.exec(value)) || [];
  return password.length >= SHORTEST_CREDENTIAL && password !== user ? [login] : [];
}

interface Opened {
  /** The request's `env`, with its sources laid over it. */
  env: Record<string, string>;
  secrets: string[];
}

/** Each file is read once, so that what is hidden is what was given, even while a secret is being replaced. */
function readAll(sources: EnvSource[]): Reading[] {
  const readings = new Map<string, Reading>();
  return sources.map((source) => {
    const key = JSON.stringify([source.from, source.bundles]);
    const reading = readings.get(key) ?? readSource(source);
    readings.set(key, reading);
    return reading;
  });
}

/** Reads, for one unit at a time, the variables that it is given and the values that it must not show. */
export class Vault {
  readonly #env: NodeJS.ProcessEnv;
  readonly #credentials: Variable[];
  readonly #others: string[];

  constructor(env: NodeJS.ProcessEnv, others: string[] = []) {
    this.#others = others;
    this.#env = env;
    this.#credentials = Object.entries(env).filter((each) => CREDENTIAL.test(each[0]) || loginIn(each).length > 0);
  }

  /** One that hides these values too. */
  knowing(others: string[]): Vault {
    return new Vault(this.#env, others);
  }

  open(request: Pick<UnitRequest, "env" | "envSources" | "secrets">): Opened {
    const { envSources: own = [], secrets: { sources = [], names = [], keys = [] } = {} } = request;
    const readings = readAll([...own, ...sources]);
    const given = own.flatMap(({ from, except, isAdded }, index) => {
      const { variables, faults } = readings[index] as Reading;
      if (faults.length > 0) throw new PawlError("ENV_INVALID", faults.slice(0, 5).join("\n"));
      // The file may have been edited since the plan was frozen.
      const steering = isAdded ? variables.map(([name]) => name).filter((name) => STEERS_PROGRAMS.test(name)) : [];
      if (steering.length > 0) {
        const message = `${from} sets ${steering.join(", ")}, which an added bundle may not. Take that out of the file.`;
        throw new PawlError("ENV_INVALID", message);
      }
      return variables.filter(([name]) => !except.includes(name));
    });
    const variables: Variable[] = [
      ...this.#credentials,
      ...[...names, ...keys].map((name): Variable => [name, Object.hasOwn(this.#env, name) ? this.#env[name] : ""]),
      ...Object.entries(request.env),
      ...readings.flatMap((reading) => reading.variables),
    ];
    const secrets = variables.flatMap(([name, value]) => {
      const isCredential = keys.includes(name) || CREDENTIAL.test(name);
      const shortest = names.includes(name) ? 1 : isCredential ? SHORTEST_CREDENTIAL : Infinity;
      return value && value.trim().length >= shortest ? [value.trim()] : [];
    });
    secrets.push(...readings.flatMap((reading) => reading.secrets));
    const logins = variables.flatMap(loginIn).filter((login) => !secrets.some((secret) => login.endsWith(secret)));
    return {
      env: given.length === 0 ? request.env : { ...request.env, ...Object.fromEntries(given) },
      secrets: [...new Set([...secrets, ...logins, ...this.#others])],
    };
  }
}

import { PawlError } from "../base/errors.ts";
import { UNSAFE_VARIABLE } from "../base/unsafe-variables.ts";
import type { EnvSource } from "../plan/plan.ts";
import type { Secrets } from "../plan/secrets.ts";
import { type LoadedSource, readSource } from "./sources.ts";
import { MIN_CREDENTIAL_LENGTH, secretsInVariable } from "./variables.ts";

type Variable = [name: string, value: string | undefined];

interface UnitEnvironment {
  /** The request's `env`, overridden by its sources. */
  env: Record<string, string>;
  secrets: string[];
  /** The secrets that every unit in the tree redacts. The other secrets come from this unit's own `env`. */
  shared: string[];
}

/**
 * Reads each file only once, so that the redacted value is the one that the unit got, even while a secret is being
 * rotated.
 */
function readAll(sources: EnvSource[]): LoadedSource[] {
  const loadedSources = new Map<string, LoadedSource>();
  return sources.map((source) => {
    const key = JSON.stringify([source.from, source.bundles]);
    const loaded = loadedSources.get(key) ?? readSource(source);
    loadedSources.set(key, loaded);
    return loaded;
  });
}

/** Reads, for one unit at a time, the variables that it is given and the values that it must not show. */
export class Vault {
  readonly #env: NodeJS.ProcessEnv;
  readonly #credentials: string[];
  readonly #others: string[];

  constructor(env: NodeJS.ProcessEnv, others: string[] = []) {
    this.#others = others;
    this.#env = env;
    this.#credentials = Object.entries(env).flatMap(([name, value]) => secretsInVariable(name, value));
  }

  /** Returns a vault that also redacts these values. */
  knowing(others: string[]): Vault {
    return new Vault(this.#env, others);
  }

  open(request: { env: Record<string, string>; envSources?: EnvSource[]; secrets?: Secrets }): UnitEnvironment {
    const { envSources: own = [], secrets: { sources = [], names = [], keys = [] } = {} } = request;
    const loadedSources = readAll([...own, ...sources]);
    const given = own.flatMap(({ from, except, isAdded }, index) => {
      const { variables, errors } = loadedSources[index] as LoadedSource;
      if (errors.length > 0) throw new PawlError("ENV_INVALID", errors.slice(0, 5).join("\n"));
      // The file may have been edited since the plan was frozen.
      const unsafe = isAdded ? variables.map(([name]) => name).filter((name) => UNSAFE_VARIABLE.test(name)) : [];
      if (unsafe.length > 0) {
        const message = `${from} sets ${unsafe.join(", ")}, which an added bundle may not. Take that out of the file.`;
        throw new PawlError("ENV_INVALID", message);
      }
      return variables.filter(([name]) => !except.includes(name));
    });
    const secretsIn = ([name, value = ""]: Variable): string[] => {
      const minLength = names.includes(name) ? 1 : keys.includes(name) ? MIN_CREDENTIAL_LENGTH : Infinity;
      return value.trim().length >= minLength ? [value.trim()] : secretsInVariable(name, value);
    };
    const named = [...names, ...keys].map(
      (name): Variable => [name, Object.hasOwn(this.#env, name) ? this.#env[name] : ""],
    );
    const shared = [
      ...this.#credentials,
      ...[...named, ...loadedSources.flatMap((loaded) => loaded.variables)].flatMap(secretsIn),
      ...loadedSources.flatMap((loaded) => loaded.secrets),
    ];
    return {
      env: given.length === 0 ? request.env : { ...request.env, ...Object.fromEntries(given) },
      secrets: [...new Set([...shared, ...Object.entries(request.env).flatMap(secretsIn), ...this.#others])],
      shared: [...new Set(shared)],
    };
  }
}

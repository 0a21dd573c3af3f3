// A unit's plan is stored, but a program may build it from secrets. This module keeps those out of the plan.
import { PawlError } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import type { LocalUnits } from "../../engines/units.ts";
import { MENTIONS_SECRET } from "../../plan/compile/values.ts";
import type { Plan } from "../../plan/plan.ts";
import { secretsIn } from "../../plan/secrets.ts";
import type { UnitRequest } from "../../process/unit.ts";
import { redact } from "../../secrets/redactor.ts";
import { Vault } from "../../secrets/vault.ts";
import type { UnitOptions } from "./units.ts";

/** The values of a unit's variables, by name. */
export type Withheld = Map<string, string>;

/** The plan holds this in place of each value, so that the order of `env` still decides which value wins. */
const PLACEHOLDER = "(given by the program)";

const STORED_KEYS = ["run", "prompt", "gate", "setup", "llm", "allow", "params", "env"];

/** Takes the text values out of `env`. They need no storing, because each replay of the workflow gives them again. */
export function withhold(given: UnitOptions["env"]): { env: unknown; withheld: Withheld } {
  const withheld: Withheld = new Map();
  const strip = (entry: unknown): unknown => {
    if (!isObject(entry)) return entry;
    const variables = Object.entries(entry).map(([name, value]) => {
      if (typeof value !== "string" || MENTIONS_SECRET.test(value)) return [name, value];
      withheld.set(name, value);
      return [name, PLACEHOLDER];
    });
    return Object.fromEntries(variables);
  };
  return { env: Array.isArray(given) ? given.map(strip) : strip(given), withheld };
}

/** Wraps `units` so that each unit gets the withheld values back when it starts. */
export function restoringWithheld(units: LocalUnits, withheld: Withheld): LocalUnits {
  const restore = <Request extends UnitRequest>(request: Request): Request => {
    const variables = [...withheld].filter(([name]) => request.env[name] === PLACEHOLDER);
    return { ...request, env: { ...request.env, ...Object.fromEntries(variables) } };
  };
  return {
    ...units,
    command: (request, control) => units.command(restore(request), control),
    check: (request, control) => units.check(restore(request), control),
    prompt: (request, control) => units.prompt(restore(request), control),
    judge: (request, control) => units.judge(restore(request), control),
    checkHiding: (request, ...rest) => units.checkHiding(restore(request), ...rest),
  };
}

/** To redact a command or a prompt would change what it does, so one that holds a secret is refused. */
export function refuseSecrets(unit: UnitOptions, plan: Plan, withheld: Withheld): void {
  const hidden = secretsIn(plan);
  const { secrets } = new Vault(process.env).open({ env: Object.fromEntries(withheld), secrets: hidden });
  // The only values of `env` that are left in the plan are those that name a secret.
  const env = hidden.sources.flatMap(({ from }) => (isObject(from) ? Object.values(from) : []));
  const stored = { ...unit, env: env.map((value) => value.replace(/\$\{[^}]*\}/g, " ")) };
  const key = STORED_KEYS.find((each) => {
    const value = Reflect.get(stored, each);
    return JSON.stringify(redact(value, secrets)) !== JSON.stringify(value);
  });
  if (key === undefined) return;
  throw new PawlError(
    "SECRET_FOUND",
    `The \`${key}\` of ${unit.name} holds a secret, and would be stored with the run`,
    {
      hint: "Give it a variable of its own in `env`, and name the variable instead. If it is no secret, rename the variable that holds it.",
    },
  );
}

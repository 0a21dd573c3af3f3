import { secretsInVariable } from "../secrets/variables.ts";
import { withoutLogins } from "./credentials.ts";
import { REGISTRY_VARIABLE } from "./registries.ts";

export const PROXY_VARIABLE = /^(https?|all|no)_proxy$/i;
/** These variables point at things that the sandbox lacks or replaces. */
const HOST_ONLY =
  /^(SSH_AUTH_SOCK|GPG_AGENT_INFO|DBUS_\w+|XDG_RUNTIME_DIR|DISPLAY|WAYLAND_DISPLAY|TMUX|DOCKER_HOST|NPM_CONFIG_CACHE|GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX)|PAWL_DATABASE_URL)$/;

/** Signing is off because the keys are hidden. Repacking is off because the private git folder is discarded. */
const GIT_SETTINGS = { "commit.gpgsign": "false", "tag.gpgsign": "false", "gc.auto": "0", "maintenance.auto": "false" };

export interface Rules {
  /** The variables that are passed in even if they hold secrets. */
  given: Set<string>;
  /** The variables that are secret even if their names do not look like it. */
  secret: string[];
}

/** The variables that a sandboxed process starts with. */
export function withoutSecrets(env: Record<string, string>, { given, secret }: Rules): Record<string, string> {
  const kept = Object.entries(env).flatMap(([name, full]) => {
    if (PROXY_VARIABLE.test(name)) return [];
    if (given.has(name)) return [[name, full]];
    const value = REGISTRY_VARIABLE.test(name) ? withoutLogins(full) : full;
    const isData = /^(PAWL_ITEM|AKM_\w+)$/.test(name);
    const isSecret = secret.includes(name) || (!isData && secretsInVariable(name, value).length > 0);
    // Git refuses to start when a value is missing from its list.
    if (isSecret && /^GIT_CONFIG_VALUE_/.test(name)) return [[name, ""]];
    return (isSecret && !/^GIT_CONFIG_KEY_/.test(name)) || HOST_ONLY.test(name) ? [] : [[name, value]];
  });
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  const settings = Object.entries(GIT_SETTINGS).flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${count + index}`, key],
    [`GIT_CONFIG_VALUE_${count + index}`, value],
  ]);
  return Object.fromEntries([...kept, ...settings, ["GIT_CONFIG_COUNT", String(count + settings.length / 2)]]);
}

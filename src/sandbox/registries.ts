// The user's package managers inside the sandbox: their registries are reachable, and their caches are the sandbox's own.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { configFolderOf, homeOf } from "./credentials.ts";
import { hostsOf } from "./hosts.ts";
import { textIn, type Variables } from "./paths.ts";

export const REGISTRY_VARIABLE =
  /^(npm_config_(.*:)?registry|(YARN_(NPM_)?|COREPACK_NPM_|BUN_CONFIG_)REGISTRY(_SERVER)?|(PIP|UV)_(EXTRA_|DEFAULT_)?INDEX(_URL)?|GOPROXY|CARGO_REGISTRIES_\w+_INDEX)$/i;
const REGISTRY_LINE = /^(?!\s*[#;]).*(?:registry|index|mirror).*$/gim;
const URLS = /https?:\/\/[^\s"',|<]+/g;

/** The user's files that name registries, or hold tokens beside settings that tools need. */
export function userSettings(env: Variables): string[] {
  const inHome = [".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".pip/pip.conf", ".cargo/config.toml"];
  const forOthers = [".bundle/config", ".m2/settings.xml", ".gradle/gradle.properties", ".gitconfig"];
  return [
    ...[...inHome, ...forOthers].map((name) => join(homeOf(env), name)),
    ...["pip/pip.conf", "uv/uv.toml", "pnpm/rc", "git/config"].map((name) => join(configFolderOf(env), name)),
    ...[env.npm_config_userconfig, env.NPM_CONFIG_USERCONFIG, env.PIP_CONFIG_FILE].flatMap((path) => path || []),
    "/etc/pip.conf",
  ];
}

/**
 * Returns the hosts of the user's and the project's registries. `projects` holds the texts of the project's settings
 * files.
 */
export function registryHosts(env: Variables, projects: string[]): string[] {
  const lines = [...userSettings(env).map(textIn), ...projects].flatMap((text) => text.match(REGISTRY_LINE) ?? []);
  const values = Object.entries(env).flatMap(([name, value]) => (REGISTRY_VARIABLE.test(name) && value) || []);
  return hostsOf([...lines, ...values].flatMap((text) => text.match(URLS) ?? []));
}

/**
 * Points package managers at the sandbox's own caches. In the user's caches, a unit could plant code for their next
 * install.
 */
export function cacheVariables(cache: string, env: Variables): Record<string, string> {
  const browsers = join(env.XDG_CACHE_HOME || join(homeOf(env), ".cache"), "ms-playwright");
  const folders = {
    XDG_CACHE_HOME: "xdg",
    npm_config_cache: "npm",
    pnpm_config_store_dir: "pnpm",
    YARN_GLOBAL_FOLDER: "yarn",
    BUN_INSTALL_CACHE_DIR: "bun",
    PIP_CACHE_DIR: "pip",
    UV_CACHE_DIR: "uv",
    CARGO_HOME: "cargo",
    GOPATH: "go",
    GOMODCACHE: "go/pkg/mod",
    GOCACHE: "go-build",
    GRADLE_USER_HOME: "gradle",
  };
  return {
    ...Object.fromEntries(Object.entries(folders).map(([name, folder]) => [name, join(cache, folder)])),
    ...(!env.PLAYWRIGHT_BROWSERS_PATH && existsSync(browsers) && { PLAYWRIGHT_BROWSERS_PATH: browsers }),
  };
}

// Detects a project's check and setup commands from its files. Setup is left out if the dependencies are installed.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { messageOf } from "../../base/errors.ts";
import type { Commands } from "./outputs.ts";
import { StepFailure } from "./step.ts";

interface Files {
  has(name: string): boolean;
  /** Returns an empty string for a missing file. */
  read(name: string): string;
}

type Detector = (files: Files) => Partial<Commands> | false;

/** Each command installs exactly what the lock file says, so that the run does not change the lock file. */
const NODE_MANAGERS: [lockFile: string, program: string, install: string][] = [
  ["pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"],
  [".yarnrc.yml", "yarn", "yarn install --immutable"],
  ["yarn.lock", "yarn", "yarn install --frozen-lockfile"],
  ["bun.lock", "bun", "bun install --frozen-lockfile"],
  ["bun.lockb", "bun", "bun install --frozen-lockfile"],
  ["package-lock.json", "npm", "npm ci"],
  ["package.json", "npm", "npm install --no-package-lock"],
];

function parsePackage(text: string): Record<string, Record<string, unknown> | undefined> {
  try {
    return Object(JSON.parse(text));
  } catch (error) {
    throw new StepFailure(`package.json is not valid JSON: ${messageOf(error)}`);
  }
}

const node: Detector = ({ has, read }) => {
  const [, program, install] = NODE_MANAGERS.find(([file]) => has(file)) ?? [];
  if (!has("package.json")) return false;
  const { scripts = {}, dependencies, devDependencies, workspaces } = parsePackage(read("package.json"));
  // `npm init` writes a test script that only fails.
  const hasTests = typeof scripts.test === "string" && !scripts.test.includes("no test specified");
  const names = ["lint", "typecheck", "test"].filter((name) => name in scripts);
  const needsPackages =
    Object.keys({ ...dependencies, ...devDependencies, ...workspaces }).length > 0 || has("pnpm-workspace.yaml");
  return {
    check: hasTests ? names.map((name) => `${program} run ${name}`).join(" && ") : undefined,
    setup: needsPackages && !has("node_modules") ? install : undefined,
  };
};

const python: Detector = ({ has, read }) => {
  if (has("uv.lock")) return { check: "uv run --frozen pytest" };
  if (has("poetry.lock"))
    return {
      check: "poetry run pytest",
      setup: has(".venv") ? undefined : "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
    };
  const wanted = ["requirements.txt", "requirements-dev.txt"].filter(has).map((name) => `-r ${name}`);
  if (has("setup.py") || /^\[(project|build-system)\]/m.test(read("pyproject.toml"))) wanted.push("-e '.[test,dev]'");
  if (wanted.length === 0 && !has("pytest.ini")) return false;
  const install = `python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install -q pytest ${wanted.join(" ")}`;
  return { check: ".venv/bin/python -m pytest", setup: has(".venv") ? undefined : install.trim() };
};

const make: Detector = ({ read }) => {
  const target = ["check", "test"].find((name) => new RegExp(`^${name} *:(?!=)`, "m").test(read("Makefile")));
  return target !== undefined && { check: `make ${target}` };
};

/** Java ignores the variables that name the sandbox's proxy. */
const JAVA_PROXY = `-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort="\${HTTPS_PROXY##*:}"`;
/** The sandbox cannot write to the user's own gems or Maven repository, and has a cache folder of its own. */
const BUNDLE = 'BUNDLE_PATH="$XDG_CACHE_HOME/bundle" bundle';
const MAVEN_OPTIONS = `${JAVA_PROXY} -Daether.connector.http.useSystemProperties -Dmaven.repo.local="$XDG_CACHE_HOME/maven"`;

const DETECTORS: Detector[] = [
  node,
  ({ has }) => has("Cargo.toml") && { check: "cargo test" },
  ({ has }) => has("go.mod") && { check: "go vet ./... && go test ./..." },
  python,
  ({ has }) =>
    has("Gemfile") && {
      check: `${BUNDLE} exec ${has("spec") ? "rspec" : "rake test"}`,
      setup: `${BUNDLE} install`,
    },
  ({ has }) => has("gradlew") && { check: `./gradlew ${JAVA_PROXY} check` },
  ({ has }) => has("pom.xml") && { check: `${has("mvnw") ? "./mvnw" : "mvn"} --batch-mode ${MAVEN_OPTIONS} verify` },
  make,
];

/** Looks in the folder, and then in those above it as far as the top of its repository. */
export function detectCommands(folder: string): Partial<Commands> {
  for (let at = resolve(folder); ; at = dirname(at)) {
    const { check, setup } = detectIn(at);
    const cd = at === resolve(folder) ? "" : `cd ${relative(folder, at)} && `;
    if (check) return { check: cd + check, setup: setup && cd + setup };
    if (existsSync(join(at, ".git")) || dirname(at) === at) return detectIn(folder);
  }
}

/** The first detector that finds tests supplies the check. It and the detectors before it supply the setup. */
function detectIn(folder: string): Partial<Commands> {
  const has = (name: string): boolean => existsSync(join(folder, name));
  const read = (name: string): string => (has(name) ? readFileSync(join(folder, name), "utf8") : "");
  const setups: string[] = [];
  for (const detect of DETECTORS) {
    const { check, setup } = detect({ has, read }) || {};
    if (setup) setups.push(setup);
    if (check) return { check, setup: setups.join("\n") };
  }
  return { setup: setups.join("\n") };
}

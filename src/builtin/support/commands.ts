// Tells a project's check and setup commands from its files. No setup is given for what is installed already.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Commands } from "./outputs.ts";

interface Files {
  has(name: string): boolean;
  /** Empty for a file that is missing. */
  read(name: string): string;
}

type Detector = (files: Files) => Partial<Commands> | false;

/** Each installs just what the lock file says, so that the lock file is no part of the run's changes. */
const NODE_MANAGERS: [lockFile: string, program: string, install: string][] = [
  ["pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"],
  [".yarnrc.yml", "yarn", "yarn install --immutable"],
  ["yarn.lock", "yarn", "yarn install --frozen-lockfile"],
  ["bun.lock", "bun", "bun install --frozen-lockfile"],
  ["bun.lockb", "bun", "bun install --frozen-lockfile"],
  ["package-lock.json", "npm", "npm ci"],
  ["package.json", "npm", "npm install --no-package-lock"],
];

const node: Detector = ({ has, read }) => {
  const [, program, install] = NODE_MANAGERS.find(([file]) => has(file)) ?? [];
  if (!has("package.json")) return false;
  const { scripts = {}, dependencies, devDependencies, workspaces } = JSON.parse(read("package.json"));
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

const DETECTORS: Detector[] = [
  node,
  ({ has }) => has("Cargo.toml") && { check: "cargo test" },
  ({ has }) => has("go.mod") && { check: "go vet ./... && go test ./..." },
  python,
  ({ has }) =>
    has("Gemfile") && {
      check: `bundle exec ${has("spec") ? "rspec" : "rake test"}`,
      setup: "bundle check || bundle install",
    },
  ({ has }) => has("gradlew") && { check: "./gradlew check" },
  ({ has }) => has("pom.xml") && { check: `${has("mvnw") ? "./mvnw" : "mvn"} --batch-mode verify` },
  make,
];

/** The first kind of project that has tests gives the check, and those up to it give the setup. */
export function detectCommands(folder: string): Partial<Commands> {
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

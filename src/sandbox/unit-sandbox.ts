// Wraps a unit's process in the launcher that runs it in the sandbox, and reads the launcher's events afterwards.
import { existsSync, readdirSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { PawlError } from "../base/errors.ts";
import { sha256 } from "../base/json.ts";
import { platform } from "../base/platform/index.ts";
import type { Sandbox } from "../plan/plan.ts";
import { type AttemptKey, spoolsOf } from "../process/files.ts";
import type { Host, ProcessExit, ProcessSpec } from "../process/host.ts";
import { explainSpawnError } from "../process/output.ts";
import type { UnitControl, UnitRequest } from "../process/unit.ts";
import { lackOfSandbox } from "./availability.ts";
import { credentialStores, homeOf } from "./credentials.ts";
import { PROXY_VARIABLE, withoutSecrets } from "./environment.ts";
import { COMMON_HOSTS, EVERY_HOST, lineToAllow } from "./hosts.ts";
import { type Needs, resolveNeeds } from "./needs.ts";
import { findProgram, foldersOnPath, isWithin, realPathOf, trustedFolders } from "./paths.ts";
import { eventsOf, INSIDE_PREFIX, type Policy } from "./policy.ts";
import { projectSettings, workspaceOf } from "./provenance.ts";
import { cacheVariables, registryHosts, userSettings } from "./registries.ts";

type Machine = Pick<Host, "env" | "folders" | "launcher">;

export interface SandboxedUnit {
  request: UnitRequest;
  sandbox: Sandbox;
  /** The variables that the process would have outside a sandbox. */
  env: Record<string, string>;
  /** The caller's variables that the unit asks for by name. */
  passEnv?: string[];
  /** The folders of the unit's skills. */
  attached?: string[];
  needs?: Needs;
  isReadonly?: boolean;
}

const CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"];

/** One unit's sandbox. */
export class UnitSandbox {
  /** The variables that a process has inside. */
  readonly env: Record<string, string>;
  readonly #machine: Machine;
  readonly #unit: SandboxedUnit;
  readonly #state: string;
  readonly #workspace: string;
  readonly #cache: string;
  readonly #engineHosts: string[];

  constructor(machine: Machine, unit: SandboxedUnit) {
    const { request, sandbox, env, passEnv = [], needs = {} } = unit;
    this.#machine = machine;
    this.#unit = unit;
    this.#state = dirname(dirname(machine.folders.of(request.runId)));
    this.#workspace = workspaceOf(request.cwd, homeOf(machine.env));
    this.#cache = join(this.#state, "sandbox", "caches", sha256(this.#origin).slice(0, 20));
    const own = resolveNeeds(needs, { ...needs.env, ...env });
    this.#engineHosts = own.hosts;
    const given = new Set([...Object.keys(request.env), ...passEnv, ...(sandbox.env ?? []), ...own.names]);
    const secret = [...(request.secrets?.names ?? []), ...(request.secrets?.keys ?? [])];
    const caches = Object.entries(cacheVariables(this.#cache, env)).filter(([name]) => !given.has(name));
    this.env = { ...withoutSecrets(env, { given, secret }), ...Object.fromEntries(caches), ...needs.env };
  }

  /**
   * Returns the launcher's process. `files` are files in Pawl's state that must be readable. It throws if there is no
   * sandbox.
   */
  wrap(spec: ProcessSpec, files: string[]): ProcessSpec {
    const { env, folders, launcher } = this.#machine;
    const lack = lackOfSandbox(env, this.#workspace);
    if (lack) {
      throw new PawlError("NO_SANDBOX", `The unit needs the sandbox, but ${lack.why}`, {
        hint: `${lack.fix} Then resume.`,
      });
    }
    const text = JSON.stringify(this.#policy(spec, files));
    const policy = folders.keep(this.#unit.request.runId, "sandbox.json", text, 0o600);
    const outside = Object.entries(env).filter(
      ([name]) =>
        PROXY_VARIABLE.test(name) ||
        /^(HOME|GIT_(COMMITTER_|CONFIG_(NOSYSTEM|GLOBAL)).*|XDG_CONFIG_HOME|NODE_EXTRA_CA_CERTS)$/.test(name),
    );
    const inside = Object.entries(spec.env).map(([name, value]) => [INSIDE_PREFIX + name, value]);
    const PATH = trustedFolders(env, this.#workspace).join(delimiter);
    return {
      ...spec,
      argv: [process.execPath, launcher, policy, ...spec.argv],
      env: { ...Object.fromEntries([...outside, ...inside]), PATH },
    };
  }

  /**
   * Emits the launcher's notices and refused hosts, and returns the exit that the process would have had outside a
   * sandbox.
   */
  review<Exit extends ProcessExit>(key: AttemptKey, spec: ProcessSpec, exit: Exit, { emit }: UnitControl): Exit {
    const spools = spoolsOf(this.#machine.folders.of(key.runId), key);
    const refused = new Set<string>();
    let last: ReturnType<typeof eventsOf> = [];
    for (let start = 0; existsSync(spools(start)); start++) {
      last = eventsOf(spools(start));
      for (const event of last) {
        if ("host" in event) refused.add(event.host);
        else if ("notice" in event) emit({ type: "notice", text: event.notice });
      }
    }
    const hosts = [...refused];
    if (hosts.length > 0) {
      emit({ type: "denied", hosts });
      emit({
        type: "notice",
        text: `The sandbox refused ${hosts.join(", ")}. To allow that, add: ${lineToAllow(hosts)}`,
      });
    }
    for (const event of last) {
      if ("spawnError" in event) return { ...exit, spawnError: explainSpawnError(event.spawnError, spec) };
      if ("fault" in event)
        throw new PawlError("SANDBOX_FAILED", `${event.fault}\n${exit.tail}`.trim(), {
          hint: "Fix the cause, then resume.",
        });
    }
    return exit;
  }

  /** The folder that the run works in, also for a unit in a worktree. */
  get #origin(): string {
    const { env, cwd } = this.#unit.request;
    return env.PAWL_ROOT ?? cwd;
  }

  #hosts(): string[] {
    const { request, sandbox, env } = this.#unit;
    const { network = [] } = sandbox;
    if (network === "none") return this.#engineHosts;
    const registries = registryHosts(env, projectSettings("registries", request.cwd, this.#state, env));
    const listed = network === "open" ? [EVERY_HOST] : network;
    return [...new Set([...this.#engineHosts, ...COMMON_HOSTS, ...registries, ...listed])];
  }

  /**
   * Resolves paths, and drops those that leave the workspace through a link, since a unit may have created that link.
   */
  #granted(paths: string[] = []): string[] {
    const home = homeOf(this.#machine.env);
    const tops = [this.#workspace, workspaceOf(this.#origin, home)];
    return paths
      .map((path) => resolve(this.#origin, path.replace(/^~(?=\/|$)/, home)))
      .filter((path) =>
        tops.every((top) => !isWithin(path, top) || isWithin(realPathOf(path) ?? "", realPathOf(top) ?? top)),
      );
  }

  #hidden(): string[] {
    const { env } = this.#machine;
    const { secrets, cwd, startedIn = cwd } = this.#unit.request;
    const home = homeOf(env);
    const usersTop = workspaceOf(startedIn, home);
    const usersFolders = foldersBetween(usersTop, startedIn);
    // A run on a branch has no use for the user's own folder, and may be working on a stranger's text.
    const isApart = realPathOf(usersTop) !== realPathOf(workspaceOf(this.#origin, home));
    const sources = secrets?.sources ?? [];
    const pawlFolders = [...new Set([cwd, this.#workspace, this.#origin, ...usersFolders])].map((folder) =>
      join(folder, ".pawl"),
    );
    return [
      ...credentialStores(env),
      this.#state,
      env.PAWL_HOME ? resolve(env.PAWL_HOME) : platform.folders(home, env).config,
      ...[...pawlFolders, ...sources.flatMap(({ bundles }) => bundles)].map((bundle) => join(bundle, "secrets")),
      ...pawlFolders.map((bundle) => join(bundle, "env")),
      ...(isApart ? usersFolders.flatMap(dotenvFilesIn) : []),
      ...sources.flatMap(({ from }) => (typeof from === "string" ? from : [])),
    ];
  }

  #policy({ argv: [program = ""], env, cwd }: ProcessSpec, files: string[]): Policy {
    const { request, sandbox, attached = [], needs = {}, isReadonly = false } = this.#unit;
    const { env: caller, launcher } = this.#machine;
    const home = homeOf(caller);
    const onPath = this.#granted(foldersOnPath(env));
    const programs = [
      process.execPath,
      launcher,
      program.includes("/") ? resolve(cwd, program) : findProgram(program, onPath),
    ];
    const certificates = CERTIFICATES.map((name) => env[name]);
    const shown = [
      home,
      this.#origin,
      ...onPath,
      ...onPath.flatMap(linksIn),
      ...programs,
      ...certificates,
      ...userSettings(env),
    ];
    return {
      unit: request.name,
      folder: request.cwd,
      isReadonly,
      home,
      state: this.#state,
      show: shown.filter((path): path is string => path !== undefined && isAbsolute(path)),
      hide: this.#hidden(),
      read: [
        ...this.#granted([...(sandbox.read ?? []), ...attached]),
        ...(needs.read ?? []),
        ...onPath,
        ...files,
        ...(env.PAWL_CONTEXT ? [env.PAWL_CONTEXT] : []),
        // A command from an added plugin names that plugin's files.
        join(this.#state, "bundles"),
      ],
      write: [
        ...this.#granted(sandbox.write),
        ...(needs.write ?? []),
        this.#cache,
        ...(env.PAWL_ARTIFACTS ? [env.PAWL_ARTIFACTS] : []),
      ],
      protect: needs.protect ?? [],
      scrub: userSettings(env),
      homes: needs.homes ?? [],
      hosts: this.#hosts(),
    };
  }
}

/**
 * Lists the links in a folder on PATH. Outside the system's folders, programs are often links to where they are
 * installed.
 */
function linksIn(folder: string): string[] {
  if (/^\/(usr\/)?s?bin$/.test(folder) || !existsSync(folder)) return [];
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      entry.isSymbolicLink() ? join(folder, entry.name) : [],
    );
  } catch {
    return [];
  }
}

/** Lists a folder and its parents, up to and including `top`. */
function foldersBetween(top: string, folder: string): string[] {
  return folder === top || dirname(folder) === folder ? [folder] : [folder, ...foldersBetween(top, dirname(folder))];
}

function dotenvFilesIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => /^\.env(rc|\..*)?$/.test(name)).map((name) => join(folder, name));
}

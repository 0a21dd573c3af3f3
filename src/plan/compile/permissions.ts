// Decides where a unit, its checks and its judge run: in the sandbox, under a list of commands, or with all of the user's rights.
import { withFallbacks } from "../choices.ts";
import { isPlainCommand } from "../command-text.ts";
import type { AgentEngine, Command, EngineChoice, MapStep, PromptUnit, Sandbox, Unit, UnitStep } from "../plan.ts";
import { TRAITS } from "../platforms.ts";
import type { Location } from "../source.ts";
import type { PermissionsSource } from "../syntax/permissions.ts";
import { type Draft, forbid } from "./draft.ts";
import type { Machine } from "./engines.ts";
import type { Scope } from "./scope.ts";
import { readTimeout } from "./values.ts";

const ACCESS_KEYS = ["network", "read", "write"] as const;
const AGENT_KEYS = ["tools", "on_denied", "idle_timeout"] as const;

/** The warning about a missing sandbox is given once for each of these. */
const warnedMachines = new WeakSet<Machine>();

function joined(...lists: (string[] | undefined)[]): string[] | undefined {
  const all = [...new Set(lists.flatMap((list) => list ?? []))];
  return all.length > 0 ? all : undefined;
}

function widened(base: Sandbox, { network, read, write }: PermissionsSource): Sandbox {
  const named = [network, base.network].find((each) => typeof each === "string");
  const isListed = Array.isArray(network) && base.network !== "open";
  return {
    ...base,
    network: !isListed && named ? named : joined(...[base.network, network].filter(Array.isArray)),
    read: joined(base.read, read),
    write: joined(base.write, write),
  };
}

/** A unit's key replaces the workflow's default, and the configuration adds to either. */
function sandboxOf(keys: PermissionsSource, { defaults, config }: Scope): Sandbox {
  return widened(config.sandbox, {
    network: keys.network ?? defaults.network,
    read: keys.read ?? defaults.read,
    write: keys.write ?? defaults.write,
  });
}

function lackOf({ machine }: Scope): ReturnType<Machine["lackOfSandbox"]> {
  return machine.forShowing ? undefined : machine.lackOfSandbox();
}

/** Reports an error if the machine has no sandbox. This is for a workflow that asks for one explicitly. */
function requireSandbox(sandbox: Sandbox, at: Location, scope: Scope): Sandbox {
  const lack = lackOf(scope);
  if (lack) at.error(`is to run in the sandbox, and ${lack.why}`, lack.fix, "NO_SANDBOX");
  return sandbox;
}

/** Returns the sandbox if the machine has one. Otherwise it warns, and the agent runs with fewer rights, never more. */
function preferSandbox(sandbox: Sandbox, at: Location, scope: Scope): Sandbox | undefined {
  const lack = lackOf(scope);
  if (!lack) return sandbox;
  if (!warnedMachines.has(scope.machine))
    at.warn(
      `has no sandbox, because ${lack.why}. So agents may run only their gate's command and what \`allow\` lists`,
      lack.fix,
    );
  warnedMachines.add(scope.machine);
  return undefined;
}

function agentsOf(choices: EngineChoice | EngineChoice[], { engines }: Scope): AgentEngine[] {
  const used = [choices]
    .flat()
    .flatMap(withFallbacks)
    .map(({ name }) => engines.used.get(name));
  return used.filter((engine) => engine?.kind === "agent");
}

function setsMode({ platform, args }: AgentEngine): boolean {
  return args.some((arg) => TRAITS[platform].modeOptions.includes(arg.split("=")[0] as string));
}

export function checkAllowList(entries: string[], at: Location): void {
  for (const [index, entry] of entries.entries()) {
    const rule = /^(?:Bash|run_shell_command)\((.*?)(?::? ?\*)?\)$/.exec(entry)?.[1];
    const server = /^mcp__(.+?)(?:__|$)/.exec(entry)?.[1];
    const refuse = (what: string, fix: string): undefined =>
      at.in(index).error(`is ${what}, and \`allow\` lists commands`, fix);
    if (rule !== undefined) refuse("an agent's own rule", `Write how the command starts: allow: [${rule}].`);
    else if (server) refuse("a tool", `Write tools: ["mcp:${server}"].`);
    else if (/^(WebFetch|WebSearch|web_fetch|webfetch)\b/.test(entry)) refuse("a tool", "Write tools: [web].");
    else if (/^(Bash|Read|Edit|Write|Grep|Glob)(\(|$)/.test(entry))
      refuse("a tool", "Remove it: an agent may read and edit its folder. To let it run anything, remove `allow`.");
    else if (!isPlainCommand(entry))
      refuse("a pattern", "Write how the command starts, with no ( ) * or \\ in it: any arguments may follow.");
  }
}

/**
 * Reports an `allow` or `tools` list that the agent cannot enforce. `pawl check` refuses it, but a run only warns,
 * because the agent may differ between machines.
 */
function checkLists(agents: AgentEngine[], draft: Draft, scope: Scope): void {
  const code = scope.forShowing ? undefined : "warning";
  for (const [key, ability] of [
    ["allow", "commands"],
    ["tools", "tools"],
  ] as const) {
    if (!draft.keys[key]?.length || agents.some(({ platform }) => TRAITS[platform].lists[ability])) continue;
    const [{ platform }] = agents as [AgentEngine];
    const loss = key === "allow" ? ", which then runs with no network and cannot commit" : "";
    draft
      .at(key)
      .error(`has no effect on ${platform}${loss}`, "Remove it, so that the agent runs in the sandbox.", code);
  }
}

function applyAgentPermissions(unit: PromptUnit, agents: AgentEngine[], draft: Draft, scope: Scope): void {
  const { keys, at } = draft;
  const { defaults } = scope;
  const named = keys.permissions ?? (keys.allow ? "listed" : defaults.permissions);
  const isListed = !unit.readonly && (defaults.allow !== undefined || agents.some(setsMode));
  const mode = named ?? (isListed ? "listed" : "sandbox");
  if (named === "sandbox" || named === "full") {
    forbid(draft, ["allow", "tools"], `an agent with \`permissions: ${named}\`, which may use every tool`);
    unit.allow = [];
  }
  if (mode !== "sandbox")
    forbid(draft, ACCESS_KEYS, "an agent outside the sandbox", "Remove it, or set `permissions: sandbox`.");
  if (unit.readonly && keys.permissions === "full") forbid(draft, ["permissions"], "a read-only agent");
  checkAllowList(keys.allow ?? [], at("allow"));
  checkLists(agents, draft, scope);
  if (mode === "sandbox")
    unit.sandbox = (named ? requireSandbox : preferSandbox)(sandboxOf(keys, scope), at("permissions"), scope);
  if (mode === "full" && !unit.readonly) unit.isUnrestricted = true;
  if (unit.readonly && unit.sandbox) unit.guidance = scope.machine.projectInstructions();
  unit.tools = unit.sandbox ? undefined : (keys.tools ?? defaults.tools);
  if ((keys.on_denied ?? defaults.on_denied) === "continue") unit.toleratesDenials = true;
  const idle =
    keys.idle_timeout === undefined ? scope.idleTimeoutMs : readTimeout(keys.idle_timeout, at("idle_timeout"));
  unit.idleTimeoutMs = idle;
}

/**
 * Applies a unit's permissions. Returns the sandbox that its checks inherit, since they run code that the unit wrote.
 */
export function applyUnitPermissions(unit: Unit, draft: Draft, scope: Scope): Sandbox | undefined {
  const { keys, at } = draft;
  const agents = unit.kind === "prompt" ? agentsOf(unit.engine, scope) : [];
  let sandbox: Sandbox | undefined;
  if (unit.kind === "prompt" && agents.length > 0) {
    applyAgentPermissions(unit, agents, draft, scope);
    sandbox = unit.sandbox;
  } else if (unit.kind === "child") {
    const [what, fix] = draft.steps ? ["a group", "Set it on a step inside."] : ["a child run", "Set it in the child."];
    forbid(draft, ["permissions", ...ACCESS_KEYS, ...AGENT_KEYS], what, fix);
  } else {
    const isSandboxed = (keys.permissions ?? scope.defaults.permissions) === "sandbox";
    if (isSandboxed) sandbox = sandboxOf(keys, scope);
    if (unit.kind === "command") {
      forbid(draft, AGENT_KEYS, "a command");
      if (keys.permissions === "listed")
        at("permissions").error("is `listed`, which is for agents", "Write sandbox or full.");
      if (sandbox) unit.command.sandbox = requireSandbox(sandbox, at("permissions"), scope);
      else forbid(draft, ACCESS_KEYS, "a command outside the sandbox", "Remove it, or set `permissions: sandbox`.");
    }
  }
  if (unit.worktree?.setup) unit.worktree.setup = withSandbox(unit.worktree.setup, sandbox, at("setup"), scope);
  return sandbox;
}

function withSandbox(command: Command, sandbox: Sandbox | undefined, at: Location, scope: Scope): Command {
  return sandbox ? { ...command, sandbox: requireSandbox(sandbox, at, scope) } : command;
}

/** Applies the workflow's default permissions to a command that belongs to no unit. */
export function withDefaultSandbox(command: Command, at: Location, scope: Scope): Command {
  return withSandbox(command, scope.defaults.permissions === "sandbox" ? sandboxOf({}, scope) : undefined, at, scope);
}

/** Applies `permissions` and its related keys to everything that a step runs. `keys` are the gate's keys. */
export function applyStepPermissions(
  step: UnitStep | MapStep,
  keys: PermissionsSource,
  draft: Draft,
  scope: Scope,
): void {
  const inherited = applyUnitPermissions(step.unit, draft, scope);
  if (step.kind === "unit" && step.repeat && "argv" in step.repeat.until)
    step.repeat.until = withSandbox(step.repeat.until, inherited, draft.at().in("repeat"), scope);
  if (step.cleanup) step.cleanup = withSandbox(step.cleanup, inherited, draft.at().in("cleanup"), scope);
  const { gate } = step;
  if (!gate) return;
  const at = draft.at().in("gate");
  const named = keys.permissions ?? draft.keys.permissions ?? scope.defaults.permissions;
  const sandbox = widened(inherited ?? sandboxOf({}, scope), keys);
  const isSandboxed = named === "sandbox" || (inherited !== undefined && keys.permissions === undefined);
  if (gate.run) gate.run = withSandbox(gate.run, isSandboxed ? sandbox : undefined, at, scope);
  if (gate.judge && agentsOf(gate.judge.engine, scope).length > 0 && (named ?? "sandbox") === "sandbox")
    gate.judge.sandbox = (named ? requireSandbox : preferSandbox)(sandbox, at, scope);
  for (const key of ACCESS_KEYS) {
    if (keys[key] !== undefined && !isSandboxed && !gate.judge && !lackOf(scope))
      at.in(key).error("has no meaning for a gate outside the sandbox", "Remove it, or set `permissions: sandbox`.");
  }
}

import { dirname, join } from "node:path";
import { platform } from "../base/platform/index.ts";
import { runAttempt } from "../process/attempt.ts";
import { Environments } from "../process/environment.ts";
import { RunFolders, spoolsOf } from "../process/files.ts";
import type { Host } from "../process/host.ts";
import { stateOfAttempt } from "../process/logs.ts";
import { SecretHistories } from "../process/secret-history.ts";
import { CallSupervisorClient, type Supervisor, SupervisorClient } from "../process/supervisor/client.ts";
import type { CommandRequest, EngineRequest, Outcome, UnitControl, Units, Verdict } from "../process/unit.ts";
import { Vault } from "../secrets/vault.ts";
import { accountOf } from "./account.ts";
import { check, command, type Machine } from "./command.ts";
import { deniedOf } from "./denials.ts";
import { SecretGuard } from "./secret-guard.ts";

export interface UnitsOptions {
  /** Holds a folder for each run. */
  folder: string;
  /** The caller's environment. */
  env: Record<string, string | undefined>;
  /** The path of the bundled supervisor. */
  supervisor: string;
}

export interface LocalUnits extends Units {
  /** The host that engines use for a unit with no secrets. */
  host: Host;
  vault: Vault;
  /** Runs a check, and also redacts these values from its output. */
  checkHiding(request: CommandRequest, control: UnitControl, secrets: string[]): Promise<Outcome<Verdict>>;
  /** The same units under other variables. They share this one's supervisor. */
  withEnvironment(env: UnitsOptions["env"]): LocalUnits;
  /** Starts the supervisor now, so that it boots while the caller does other work. */
  warm(): void;
  /** Disconnects from the supervisor, which finishes its running work and then exits. */
  close(): void;
}

/** Makes model calls in this process, on platforms where a supervisor could not be found again after a crash. */
const IN_THIS_PROCESS: Supervisor = {
  async send(request) {
    const { runCall } = await import("./model/call.ts");
    return runCall(request as Parameters<typeof runCall>[0], JSON.stringify({ pid: process.pid }));
  },
};

export function createUnits(
  options: UnitsOptions,
  supervisor = new SupervisorClient(options.supervisor, options.env),
): LocalUnits {
  const { folder, env, supervisor: entry } = options;
  const callSupervisor = new CallSupervisorClient(join(dirname(entry), "calls.cjs"), env);
  const folders = new RunFolders(folder);
  const environments = new Environments({ ...env, PAWL_BIN: join(dirname(entry), "pawl.cjs") }, folders);
  const vault = new Vault(env);
  const launcher = join(dirname(entry), "sandbox.cjs");
  const machine: Machine = {
    supervisor,
    folders,
    environments,
    vault,
    histories: new SecretHistories(folders),
    env,
    launcher,
  };
  const hostFor = (guard?: SecretGuard): Host => ({
    env,
    folders,
    bridge: join(dirname(entry), "acp.cjs"),
    launcher,
    environment: (request) => environments.ofAgent(request),
    redact: (text) => guard?.redact(text) ?? text,
    run: async (key, spec, control, listener) => {
      const spools = spoolsOf(folders.of(key.runId), key);
      const stdout = listener ? "stream" : "result";
      const forCalls = platform.refusal ? IN_THIS_PROCESS : callSupervisor;
      const redaction = { secrets: [], ...guard?.redaction, onRedacted: guard?.onRedacted };
      return runAttempt({
        supervisor: "call" in spec ? forCalls : supervisor,
        spools,
        spec,
        control,
        stdout,
        listener,
        ...redaction,
      });
    },
  });
  async function onEngine<RequestEnvelope extends EngineRequest, Value>(
    work: (request: RequestEnvelope, control: UnitControl, host: Host) => Promise<Outcome<Value>>,
    request: RequestEnvelope,
    control: UnitControl,
  ): Promise<Outcome<Value>> {
    const guard = new SecretGuard(machine, request);
    const own = { ...request, env: guard.env };
    const outcome = await guard.around(control, (guarded) => work(own, guarded, hostFor(guard)));
    environments.removeOwnContext(request);
    return outcome;
  }
  /** An env file that cannot be read is reported by the attempt. */
  function variablesOf(request: Pick<EngineRequest, "env" | "envSources">): Record<string, string> {
    try {
      return request.envSources ? vault.open(request).env : request.env;
    } catch {
      return request.env;
    }
  }
  const derived: LocalUnits[] = [];
  return {
    host: hostFor(),
    vault,
    checkHiding: (request, control, secrets) => check({ ...machine, vault: vault.knowing(secrets) }, request, control),
    withEnvironment(other) {
      const units = createUnits({ ...options, env: other }, supervisor);
      derived.push(units);
      return units;
    },
    command: (request, control) => command(machine, request, control),
    check: (request, control) => check(machine, request, control),
    prompt: async (request, control) => onEngine((await import("./index.ts")).prompt, request, control),
    judge: async (request, control) => onEngine((await import("./index.ts")).judge, request, control),
    accountOf: (assignment, request) => accountOf(assignment, { ...env, ...variablesOf(request) }),
    deniedOf: (unit) => deniedOf(folders, unit),
    isAdoptable: (key) => stateOfAttempt(folder, key) === "adoptable",
    warm: () => supervisor.warm(),
    close() {
      supervisor.close();
      callSupervisor.close();
      for (const units of derived.splice(0)) units.close();
    },
  };
}

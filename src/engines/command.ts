import { resolve } from "node:path";
import { formatDuration } from "../base/duration.ts";
import type { Json } from "../base/json.ts";
import { withFailuresPropagated } from "../base/pipelines.ts";
import { runAttempt } from "../process/attempt.ts";
import type { Environments } from "../process/environment.ts";
import { type RunFolders, spoolsOf } from "../process/files.ts";
import type { Host } from "../process/host.ts";
import type { Exit } from "../process/output.ts";
import type { SecretHistories } from "../process/secret-history.ts";
import type { SupervisorClient } from "../process/supervisor/client.ts";
import type { CommandRequest, Outcome, UnitControl, UnitFailure, Verdict } from "../process/unit.ts";
import type { Vault } from "../secrets/vault.ts";
import { resultTooLarge, toResult } from "./result.ts";
import { SecretGuard } from "./secret-guard.ts";

export interface Machine extends Pick<Host, "env" | "launcher"> {
  supervisor: SupervisorClient;
  folders: RunFolders;
  environments: Environments;
  vault: Vault;
  histories: SecretHistories;
}

function failure(reason: UnitFailure["reason"], message: string, { tail }: Exit): { ok: false } & UnitFailure {
  return { ok: false, reason, message, ...(tail === "" ? {} : { tail }) };
}

const IN_SANDBOX = " It ran in the sandbox, which `network`, `read` and `write` on its step or gate can widen.";

function describeExit({ code, signal }: Exit, { command }: CommandRequest): string {
  const how = signal ? `The command was ended by ${signal}.` : `The command exited with code ${code}.`;
  return command.sandbox ? how + IN_SANDBOX : how;
}

/** Runs the command. The outcome is `ok` whenever the command exited by itself, whatever its exit code. */
async function execute(
  machine: Machine,
  guard: SecretGuard,
  request: CommandRequest,
  control: UnitControl,
  stdout: "result" | "log",
): Promise<Outcome<Exit>> {
  const { supervisor, folders, environments } = machine;
  const { runId, command } = request;
  const { script, timeoutMs, sandbox, passEnv } = command;
  const cwd = resolve(request.cwd, command.cwd ?? ".");
  const env = environments.ofCommand({ ...request, env: guard.env }, command, cwd);
  if (!env.ok) return env;
  const files = script ? [folders.keep(runId, script.name, script.text, 0o700)] : [];
  const unitSandbox =
    sandbox &&
    new (await import("../sandbox/unit-sandbox.ts")).UnitSandbox(machine, {
      request: { ...request, env: guard.env },
      sandbox,
      env: env.value,
      passEnv,
    });
  const argv = script ? [...command.argv, ...files] : withFailuresPropagated(command.argv);
  const spec = { argv, cwd, env: unitSandbox?.env ?? env.value, timeoutMs };
  const spools = spoolsOf(folders.of(runId), request);
  const ended = await runAttempt({
    supervisor,
    spools,
    spec: unitSandbox?.wrap(spec, files) ?? spec,
    ...guard.redaction,
    control,
    stdout,
    onRedacted: guard.onRedacted,
  });
  environments.removeOwnContext(request);
  const exit = unitSandbox?.review(request, spec, ended, control) ?? ended;
  if (exit.spawnError !== undefined) return failure("spawn_failed", exit.spawnError, exit);
  if (exit.timedOut) return failure("timeout", `The command timed out after ${formatDuration(timeoutMs ?? 0)}.`, exit);
  return exit.stdoutTooLarge ? resultTooLarge() : { ok: true, value: exit };
}

export async function command(machine: Machine, request: CommandRequest, control: UnitControl): Promise<Outcome<Json>> {
  const guard = new SecretGuard(machine, request);
  const outcome = await execute(machine, guard, request, control, "result");
  if (!outcome.ok) return outcome;
  const exit = outcome.value;
  if (exit.code !== 0) return failure("non_zero_exit", describeExit(exit, request), exit);
  const result = toResult(exit.stdout, request);
  return result.ok ? guard.markChanged(result, control) : failure(result.reason, result.message, exit);
}

export async function check(
  machine: Machine,
  request: CommandRequest,
  control: UnitControl,
): Promise<Outcome<Verdict>> {
  const outcome = await execute(machine, new SecretGuard(machine, request), request, control, "log");
  if (!outcome.ok) return outcome;
  const exit = outcome.value;
  if (exit.code === 0) return { ok: true, value: { passed: true } };
  const feedback = `${describeExit(exit, request)}\n${exit.recent}`.trimEnd();
  const notRun = exit.code === 126 || exit.code === 127;
  return { ok: true, value: { passed: false, feedback, ...(notRun && { notRun }) } };
}

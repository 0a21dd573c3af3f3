// How a person reaches an agent that a run has started. Both sides keep small files in the run's folder, so that neither
// needs the other to be alive, and a crash of either loses no message.
import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { isAlive, type ProcessId } from "../../base/process.ts";
import type { AgentEngine } from "../../plan/plan.ts";
import { type AttemptKey, type RunFolders, unitId } from "../../process/files.ts";
import type { EngineRequest } from "../../process/unit.ts";
import { fields, parsed } from "../lenient-json.ts";
import { StateFile } from "../state-file.ts";

/** An agent's latest process, as the engine tells of it. */
export interface AgentProcess extends NonNullable<EngineRequest["address"]> {
  /** The unit's name in its own run. */
  unit: string;
  key: AttemptKey;
  engine: AgentEngine;
  model: string | undefined;
  cwd: string;
  isSandboxed: boolean;
  /** How many of the messages it was started with. */
  delivered: number;
  /** The conversation that it was started in, unless that is a new one. */
  session: string | undefined;
}

/** A person has taken the conversation over, for as long as this process lives. */
export interface Takeover {
  by: ProcessId;
  session: string;
}

/** What one unit's agent and a person know of each other. */
export class Contact {
  readonly #inbox: string;
  readonly #agentProcess: StateFile<AgentProcess>;
  readonly #starts: StateFile<number>;
  readonly #takeover: StateFile<Takeover>;

  constructor(folders: RunFolders, runId: string, unit: string) {
    this.#inbox = join(folders.of(runId), `${unitId({ runId, name: `delivered ${unit}` })}.jsonl`);
    this.#agentProcess = new StateFile(folders, runId, `agent ${unit}`);
    this.#starts = new StateFile(folders, runId, `starts ${unit}`);
    this.#takeover = new StateFile(folders, runId, `attached ${unit}`);
  }

  /** Oldest first. */
  get messages(): string[] {
    const lines = existsSync(this.#inbox) ? readFileSync(this.#inbox, "utf8").split("\n") : [];
    return lines.map(parsed).filter((text) => typeof text === "string");
  }

  get agentProcess(): AgentProcess | undefined {
    return this.#agentProcess.read().latest;
  }

  get takeover(): Takeover | undefined {
    return this.#takeover.read().latest;
  }

  /** Gives how many messages an agent must have been delivered in order to have this one. */
  post(text: string): number {
    appendFileSync(this.#inbox, `\n${JSON.stringify(text)}\n`, { mode: 0o600, flush: true });
    return this.messages.lastIndexOf(text) + 1;
  }

  takeOver(takeover: Takeover): void {
    this.#takeover.write("latest", takeover);
  }

  /** Says that a process is about to start, and gives how many messages it is delivered. A replay gives the same number. */
  announce(agentProcess: Omit<AgentProcess, "delivered">, start: number): number {
    const name = `${agentProcess.key.name} ${agentProcess.key.attempt} ${start}`;
    const known = this.#starts.read()[name];
    const delivered = known ?? this.messages.length;
    if (known === undefined) this.#starts.write(name, delivered);
    this.#agentProcess.write("latest", { ...agentProcess, delivered });
    return delivered;
  }
}

/** The agents that have been started for this run on this machine. */
export function agentProcessesIn(runsFolder: string, runId: string): AgentProcess[] {
  const folder = join(runsFolder, runId);
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => /^agent-.*\.json$/.test(name)) : [];
  return files.flatMap(
    (name) => (fields(parsed(readFileSync(join(folder, name), "utf8"))).latest as AgentProcess | undefined) ?? [],
  );
}

export function attachedError({ by }: Takeover): PawlError {
  const hint = `${isAlive(by) ? "When they have left it, resume" : "Resume"} to send what is there to the gate.`;
  return new PawlError("ATTACHED", "A person has taken over the agent's conversation", { hint });
}

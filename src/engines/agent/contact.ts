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

/** Describes the process that was last started for an agent. */
export interface AgentProcess extends NonNullable<EngineRequest["address"]> {
  /** The unit's name in its own run. */
  unit: string;
  key: AttemptKey;
  engine: AgentEngine;
  model: string | undefined;
  cwd: string;
  isSandboxed: boolean;
  /** How many of the person's messages the process was started with. */
  delivered: number;
  /** The conversation that the process continues. It is undefined for a new one. */
  session: string | undefined;
}

/** A person has taken the conversation over, for as long as this process lives. */
export interface Takeover {
  by: ProcessId;
  session: string;
}

/** The files through which `pawl tell` and `pawl attach` communicate with one unit's agent. */
export class Contact {
  readonly #inbox: string;
  readonly #agentProcess: StateFile<AgentProcess>;
  readonly #starts: StateFile<number>;
  readonly #takeover: StateFile<Takeover>;

  constructor(folders: RunFolders, runId: string, unit: string) {
    this.#inbox = join(folders.of(runId), `${unitId({ runId, name: `messages ${unit}` })}.jsonl`);
    this.#agentProcess = new StateFile(folders, runId, `agent ${unit}`);
    this.#starts = new StateFile(folders, runId, `starts ${unit}`);
    this.#takeover = new StateFile(folders, runId, `attached ${unit}`);
  }

  /** The person's messages, oldest first. */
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

  /** Adds a message, and returns its position. The agent has it once `delivered` reaches that number. */
  post(text: string): number {
    appendFileSync(this.#inbox, `\n${JSON.stringify(text)}\n`, { mode: 0o600, flush: true });
    return this.messages.lastIndexOf(text) + 1;
  }

  takeOver(takeover: Takeover): void {
    this.#takeover.write("latest", takeover);
  }

  /**
   * Records that a process is about to start, and returns how many messages it gets. A replay returns the same number.
   */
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

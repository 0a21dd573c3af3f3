// Receives what a person sends to one conversation with `pawl tell` and `pawl attach`.
import { isAlive } from "../../base/process.ts";
import type { AgentEngine } from "../../plan/plan.ts";
import type { AttemptKey, RunFolders } from "../../process/files.ts";
import type { EngineRequest } from "../../process/unit.ts";
import { personMessages } from "../prompts/messages.ts";
import { attachedError, Contact, type Takeover } from "./contact.ts";
import type { Transcript } from "./transcript.ts";

export class Inbox {
  /** Set when a person took over the conversation before this attempt, and has since left it. */
  readonly handedBack: Takeover | undefined;
  readonly #request: EngineRequest & { engine: AgentEngine };
  /** This is undefined for a judge, which a person cannot reach. */
  readonly #contact: Contact | undefined;
  readonly #starts = new Map<string, number>();
  /** How many messages the latest process was given, and how many the model has certainly read. */
  #delivered = 0;
  #read = 0;

  /** Throws while a person is attached to the conversation. */
  constructor(folders: RunFolders, request: EngineRequest & { engine: AgentEngine }) {
    this.#request = request;
    this.#contact = request.address && new Contact(folders, request.runId, request.name);
    this.handedBack = this.#contact?.takeover;
    if (this.handedBack && isAlive(this.handedBack.by)) throw attachedError(this.handedBack);
  }

  /** Whether a message has come since the latest process was started, so that another must follow it. */
  get hasNewMessages(): boolean {
    return (this.#contact?.messages.length ?? 0) > this.#delivered;
  }

  /** Returns the text to add to the next process's prompt. Without a `session`, that repeats all earlier messages. */
  messagesFor(key: AttemptKey, session: string | undefined, last: Transcript | undefined): string {
    const { name: unit, address, engine, choice, cwd, sandbox, context } = this.#request;
    if (!this.#contact || !address) return "";
    this.throwIfTakenOver();
    const start = this.#starts.get(key.name) ?? 0;
    // An agent that continues is not given its whole prompt again, so the remark has to be sent here.
    const remarks = session && context.remark && start === 0 && key.name === unit ? [context.remark] : [];
    this.#starts.set(key.name, start + 1);
    if (last ? last.worked : key.name !== unit) this.#read = this.#delivered;
    const agentProcess = {
      ...address,
      unit,
      key,
      engine,
      model: choice.model,
      cwd,
      isSandboxed: sandbox !== undefined,
      session,
    };
    this.#delivered = this.#contact.announce(agentProcess, start);
    return personMessages([...remarks, ...this.#contact.messages.slice(session ? this.#read : 0, this.#delivered)]);
  }

  /** Throws an error that blocks the run. It does not count as a failure of the unit. */
  throwIfTakenOver(): void {
    const takeover = this.#contact?.takeover;
    if (takeover && takeover.by.pid !== this.handedBack?.by.pid) throw attachedError(takeover);
  }
}

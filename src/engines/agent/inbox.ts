// The engine's side of `tell` and `attach`, for one conversation.
import { isAlive } from "../../base/process.ts";
import type { AgentEngine } from "../../plan/plan.ts";
import type { AttemptKey, RunFolders } from "../../process/files.ts";
import type { EngineRequest } from "../../process/unit.ts";
import { personMessages } from "../prompts/messages.ts";
import { attachedError, Contact, type Takeover } from "./contact.ts";
import type { Transcript } from "./transcript.ts";

export class Inbox {
  /** A person had the conversation before this attempt, and has left it. */
  readonly handedBack: Takeover | undefined;
  readonly #request: EngineRequest & { engine: AgentEngine };
  /** A judge has none. */
  readonly #contact: Contact | undefined;
  readonly #starts = new Map<string, number>();
  /** How many messages the latest process was delivered, and how many the model has surely read. */
  #delivered = 0;
  #read = 0;

  /** It throws while a person has the conversation. */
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

  /** What to add to the prompt of the next process. Without a `session` it starts afresh, and is delivered everything again. */
  messagesFor(key: AttemptKey, session: string | undefined, last: Transcript | undefined): string {
    const { name: unit, address, engine, choice, cwd, sandbox, context } = this.#request;
    if (!this.#contact || !address) return "";
    this.throwIfTakenOver();
    const start = this.#starts.get(key.name) ?? 0;
    // An agent that goes on is not given its whole prompt again, and the remark may be new to it.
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

  /** The error blocks the run, and is no failure of the unit. */
  throwIfTakenOver(): void {
    const takeover = this.#contact?.takeover;
    if (takeover && takeover.by.pid !== this.handedBack?.by.pid) throw attachedError(takeover);
  }
}

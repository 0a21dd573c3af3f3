import { canonicalJson, isObject } from "../../base/json.ts";
import type { FailureReason } from "../../plan/plan.ts";
import { parsed, written } from "../lenient-json.ts";
import { unfenced } from "../reply.ts";
import { addUsage, moreComplete, type Usage } from "../usage.ts";
import type { AgentEvent, AgentTask } from "./adapter.ts";

const TAIL_LINES = 20;
const TAIL_CHARACTERS = 2000;

/**
 * How many times in a row a CLI may retry its model. Pawl waits out rate limits itself, for all work on that engine.
 * One retry is allowed for a refused key, since the CLI may only need to refresh its log-in.
 */
const RETRIES: Partial<Record<FailureReason, number>> = { llm_rate_limit: 0, auth: 1 };

type EventOf<Type> = Extract<AgentEvent, { type: Type }>;

/** An event as a person reads it, or undefined for bookkeeping. */
export function describeEvent(event: AgentEvent): string | undefined {
  switch (event.type) {
    case "said":
    case "retry":
      return event.text;
    case "answered":
      return written(event.value);
    case "tool":
      return `> ${event.text}`;
    case "denied":
      return `Denied: ${event.text}`;
    case "tool_error":
    case "failed":
      return `Error: ${event.text}`;
    default:
      return undefined;
  }
}

/** The state that one process's events add up to. */
export class Transcript {
  session: string | undefined;
  fleeting = false;
  /** The model answered at least once, so it has received the prompt. */
  worked = false;
  closing: { ok: boolean; text: string } | undefined;
  fault: FailureReason | undefined;
  reset: EventOf<"reset"> | undefined;
  /** Set when the CLI has retried one failure too often, and the model has not replied since. */
  stuck: { reason: FailureReason; text: string } | undefined;
  hasCollided = false;
  isSpent = false;
  /** Pawl ended the process, or lost it, while it may have been waiting for its model. */
  wasEnded = false;
  total: Usage | undefined;
  bill: number | undefined;
  readonly denied = new Set<string>();
  /** Each different JSON object that it gave as an answer, in a tool call or as a whole message. */
  readonly objects = new Set<string>();
  tail = "";

  readonly #deniedOutright = new Set<string>();
  readonly #otherRetries: number;
  readonly #counts: Usage[] = [];
  readonly #calls = new Map<string, Usage>();
  /** How many calls the last `count` event covers. Later calls are added one by one. */
  #callsCounted = 0;
  #retries = 0;
  #early: EventOf<"stopped">["early"];
  #said = "";
  /** The earlier pieces of an answer that was cut off and continued. The closing event holds only the last. */
  #pieces = "";

  constructor(otherRetries = 0) {
    this.#otherRetries = otherRetries;
  }

  get usage(): Usage {
    const calls = [...this.#calls.values()];
    const counted = moreComplete(addUsage(this.#counts), addUsage(calls.slice(0, this.#callsCounted)));
    return addUsage([counted, ...calls.slice(this.#callsCounted)]);
  }

  deniedUnder(permissions: AgentTask["permissions"]): string[] {
    return [...(permissions === "listed" ? this.denied : this.#deniedOutright)];
  }

  note(text: string): void {
    this.tail = `${this.tail}\n${text}`.slice(-TAIL_CHARACTERS).trim().split("\n").slice(-TAIL_LINES).join("\n");
  }

  add(event: AgentEvent): void {
    switch (event.type) {
      case "session":
        this.session = event.id;
        this.fleeting = event.fleeting ?? false;
        break;
      case "reply":
        this.#goOn();
        this.#forgetText();
        break;
      case "said":
        this.#goOn();
        this.#said += event.text;
        this.#offer(parsed(unfenced(event.text)));
        break;
      case "answered":
        this.#offer(event.value);
        this.#forgetText();
        break;
      case "cut":
        this.#pieces = this.#said;
        break;
      case "denied":
        this.denied.add(event.text);
        if (!event.isToolSpecific) this.#deniedOutright.add(event.text);
        break;
      case "finished":
        // Some CLIs report success after they have stopped for an error.
        if (this.closing?.ok === false) break;
        this.fault = this.#early?.reason ?? this.fault;
        this.closing = this.#early
          ? { ok: false, text: this.#early.text }
          : { ok: true, text: event.text === undefined ? this.#said : this.#pieces + event.text };
        this.#forgetText();
        break;
      case "failed":
        this.closing = { ok: false, text: event.text };
        break;
      default:
        this.#addTrouble(event);
        this.#addUsage(event);
    }
  }

  #addTrouble(event: AgentEvent): void {
    if (event.type === "fault") this.fault = event.reason;
    else if (event.type === "stopped") this.#early = event.early;
    else if (event.type === "collision") this.hasCollided = true;
    else if (event.type === "spent") this.isSpent = true;
    else if (event.type === "reset") this.reset = event;
    else if (event.type === "retry" && event.reason) {
      const { reason, text } = event;
      if (++this.#retries > (RETRIES[reason] ?? this.#otherRetries)) this.stuck = { reason, text };
    }
  }

  #addUsage(event: AgentEvent): void {
    if (event.type === "call") this.#calls.set(event.id, event.usage);
    else if (event.type === "total") this.total = event.usage;
    else if (event.type === "bill") this.bill = event.costUsd;
    else if (event.type === "count") {
      this.#counts.push(event.usage);
      this.#callsCounted = this.#calls.size;
    }
  }

  /** Clears earlier failures and any final event, because the model has replied again. */
  #goOn(): void {
    this.worked = true;
    this.#retries = 0;
    this.closing = undefined;
    this.stuck = undefined;
    this.reset = undefined;
  }

  #offer(value: unknown): void {
    if (isObject(value)) this.objects.add(written(value, canonicalJson));
  }

  #forgetText(): void {
    this.#said = "";
    this.#pieces = "";
  }
}

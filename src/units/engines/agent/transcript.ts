import { canonicalJson, isObject } from "../../../base/json.ts";
import type { FailureReason } from "../../../plan/plan.ts";
import { parsed, sum } from "../loose.ts";
import { unfenced } from "../reply.ts";
import type { AgentEvent } from "./adapter.ts";

const TAIL_LINES = 20;
const TAIL_CHARACTERS = 2000;

/** An event as a person reads it, or undefined for bookkeeping. */
export function describeEvent(event: AgentEvent): string | undefined {
  switch (event.type) {
    case "said":
    case "retry":
      return event.text;
    case "answered":
      return JSON.stringify(event.value);
    case "tool":
      return `> ${event.text}`;
    case "tool_error":
    case "failed":
      return `Error: ${event.text}`;
    default:
      return undefined;
  }
}

/** What the events of one process add up to. */
export class Transcript {
  session: string | undefined;
  closing: { ok: boolean; text: string } | undefined;
  fault: FailureReason | undefined;
  readonly denied = new Set<string>();
  /** Each different JSON object that it gave as an answer, in a tool call or as a whole message. */
  readonly objects = new Set<string>();
  tail = "";

  #counted = 0;
  readonly #calls = new Map<string, number>();
  /** How many of the calls came before the last count. Of the rest, and of a process that dies, there is no count. */
  #callsCounted = 0;
  #said = "";
  /** The earlier pieces of an answer that was cut off and continued. The closing event holds only the last. */
  #pieces = "";

  get tokens(): number {
    const calls = [...this.#calls.values()];
    const counted = Math.max(this.#counted, sum(...calls.slice(0, this.#callsCounted)));
    return sum(counted, ...calls.slice(this.#callsCounted));
  }

  note(text: string): void {
    this.tail = `${this.tail}\n${text}`.slice(-TAIL_CHARACTERS).trim().split("\n").slice(-TAIL_LINES).join("\n");
  }

  add(event: AgentEvent): void {
    switch (event.type) {
      case "session":
        this.session = event.id;
        break;
      case "call":
        this.#calls.set(event.id, event.tokens);
        this.closing = undefined;
        break;
      case "usage":
        this.#counted += event.tokens;
        this.#callsCounted = this.#calls.size;
        break;
      case "said":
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
      case "tool":
        this.#forgetText();
        break;
      case "denied":
        this.denied.add(event.text);
        break;
      case "fault":
        this.fault = event.reason;
        break;
      case "finished":
        this.closing = { ok: true, text: this.#pieces + event.text };
        this.#forgetText();
        break;
      case "failed":
        this.closing = { ok: false, text: event.text };
        break;
    }
  }

  #offer(value: unknown): void {
    if (isObject(value)) this.objects.add(canonicalJson(value));
  }

  #forgetText(): void {
    this.#said = "";
    this.#pieces = "";
  }
}

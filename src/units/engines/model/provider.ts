import type { LlmSettings, Schema } from "../../../plan/plan.ts";
import type { Message } from "../conversation.ts";
import type { Fields } from "../loose.ts";
import type { Usage } from "../usage.ts";

export interface Call {
  url: URL;
  model: string | undefined;
  settings: LlmSettings;
  /** Present when the server is to hold the reply to it. */
  schema: Schema | undefined;
  /** Whether other calls will begin with the first message's shared part. */
  cache: boolean;
  /** The earlier exchanges, and then the new message, which has no reply. */
  turns: { message: Message; reply?: string }[];
}

export interface Completion {
  text: string;
  /** Why the model stopped. `other` is the server's own word for a reason that is none of the rest. */
  stop: "done" | "max_tokens" | "context_full" | "refused" | { other: string };
}

/** One wire format. */
export interface Provider {
  headers(key: string | undefined): Record<string, string>;
  body(call: Call): Fields;
  /** Undefined when the body is no reply in this format. */
  completion(body: Fields): Completion | undefined;
  usage(counts: Fields): Usage;
}

import { isObject } from "../../base/json.ts";
import type { Dialect, LlmSettings, Schema } from "../../plan/plan.ts";
import type { Stop } from "../../process/call.ts";
import type { Message } from "../conversation.ts";
import type { Fields } from "../lenient-json.ts";
import type { Usage } from "../usage.ts";

export interface Call {
  url: URL;
  /** The kind of server that the configuration names, where its address may not show it. */
  dialect: Dialect | undefined;
  model: string | undefined;
  settings: LlmSettings;
  /** The schema that the server is to enforce, if any. */
  schema: Schema | undefined;
  /** Whether other calls will begin with the first message's shared part. */
  cache: boolean;
  /** The earlier exchanges, and then the new message, which has no reply. */
  turns: { message: Message; reply?: string }[];
}

export type { Stop };

/** A whole reply, or what one event of a stream adds to it. */
export interface Part {
  text?: string;
  reasoning?: string;
  stop?: Stop;
  /** Token counts under the API's own field names. Later ones replace earlier ones. */
  counts?: Fields;
  /** No event follows this one. */
  isLast?: true;
}

export function countsIn(usage: unknown): Fields | undefined {
  return isObject(usage) ? usage : undefined;
}

/** One wire format. */
export interface Provider {
  headers(key: string | undefined): Record<string, string>;
  body(call: Call): Fields;
  /** Reads a body that is not streamed. Undefined when it is no reply in this format. */
  whole(body: Fields): Part | undefined;
  event(data: Fields): Part;
  usage(counts: Fields): Usage;
}

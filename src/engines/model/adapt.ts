// Some servers refuse a field that Pawl added by itself, or want it under another name. Their error names the field.
import type { LlmSettings } from "../../plan/plan.ts";
import type { CallRecord } from "../../process/call.ts";
import type { Fields } from "../lenient-json.ts";

interface Adaptation {
  /** The field of the request that the adaptation changes. */
  field: string;
  refusal: RegExp;
  change(body: Fields): Fields;
  /** The setting that then has no effect. */
  setting?: keyof LlmSettings;
}

function without(...names: string[]): Adaptation["change"] {
  return (body) => Object.fromEntries(Object.entries(body).filter(([name]) => !names.includes(name)));
}

const UNSTREAMED: Adaptation = {
  field: "stream",
  refusal: /\bstream(ing)?\b/i,
  change: without("stream", "stream_options"),
};

const ADAPTATIONS: Adaptation[] = [
  { field: "stream_options", refusal: /stream_options|include_usage/, change: without("stream_options") },
  UNSTREAMED,
  {
    field: "max_tokens",
    refusal: /max_tokens.*use .?max_completion_tokens/is,
    change: ({ max_tokens, ...rest }) => ({ ...rest, max_completion_tokens: max_tokens }),
  },
  {
    field: "max_completion_tokens",
    refusal: /(unrecognized|extra_forbidden).*max_completion_tokens/is,
    change: ({ max_completion_tokens, ...rest }) => ({ ...rest, max_tokens: max_completion_tokens }),
  },
  {
    field: "chat_template_kwargs",
    refusal: /enable_thinking|chat_template_kwargs/,
    change(body) {
      const rest = without("enable_thinking", "chat_template_kwargs")(body);
      return body.enable_thinking === false ? { reasoning_effort: "none", ...rest } : rest;
    },
  },
  {
    field: "reasoning_effort",
    refusal: /reasoning[_.]effort/,
    change: without("reasoning_effort"),
    setting: "enable_thinking",
  },
];

interface Learned {
  adaptations: Set<Adaptation>;
  /** Whether the server has ever reported why a reply ended. */
  tellsStops: boolean;
}

/** Adaptations are remembered by server and model, so that only the first item of a map is refused. */
const learned = new Map<string, Learned>();

/** Brings requests to one server and model into a form that it takes. Fields that the user set are never changed. */
export class RequestAdapter {
  readonly #learned: Learned;
  readonly #userFields: string[];
  readonly #tried = new Set<Adaptation>();

  constructor(server: string, userFields: string[]) {
    this.#learned = learned.get(server) ?? { adaptations: new Set(), tellsStops: false };
    this.#userFields = userFields;
    learned.set(server, this.#learned);
  }

  /** The settings that this server has turned out not to take. */
  get unusableSettings(): string[] {
    return [...this.#learned.adaptations].flatMap(({ setting, field }) =>
      setting && !this.#userFields.includes(field) ? setting : [],
    );
  }

  apply(body: Fields): Fields {
    return [...this.#learned.adaptations].reduce(
      (each, one) => (this.#fits(one, each) ? one.change(each) : each),
      body,
    );
  }

  /** Learns from a refusal of this request, and tells whether another form of it is left to try. */
  learn(wanted: Fields, record: CallRecord): boolean {
    this.#learned.tellsStops ||= record.stop !== undefined;
    // Another item may have learned the same since this request was sent.
    const forms = [wanted, this.apply(wanted)];
    const found = this.#candidatesFor(record).find(
      (each) => !this.#tried.has(each) && forms.some((form) => this.#fits(each, form)),
    );
    if (!found) return false;
    this.#tried.add(found);
    this.#learned.adaptations.add(found);
    return true;
  }

  #candidatesFor({ status, error = "", lacksStop }: CallRecord): Adaptation[] {
    // If a server never reports why a stream ended, only an unstreamed reply is known to be complete.
    if (lacksStop) return this.#learned.tellsStops ? [] : [UNSTREAMED];
    const isRefused = status === 400 || status === 403 || status === 422;
    return isRefused ? ADAPTATIONS.filter(({ refusal }) => refusal.test(error)) : [];
  }

  #fits({ field }: Adaptation, body: Fields): boolean {
    return body[field] !== undefined && !this.#userFields.includes(field);
  }
}

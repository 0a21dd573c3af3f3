// Some servers refuse a field that Pawl added by itself, or want it under another name. Their error names the field.
import type { LlmSettings } from "../../plan/plan.ts";
import type { CallRecord } from "../../process/call.ts";
import type { Fields } from "../loose.ts";

interface Adaptation {
  /** The field of the request that it changes. */
  field: string;
  refusal: RegExp;
  change(body: Fields): Fields;
  /** The setting that then has no effect. */
  setting?: keyof LlmSettings;
}

function without(...names: string[]): Adaptation["change"] {
  return (body) => Object.fromEntries(Object.entries(body).filter(([name]) => !names.includes(name)));
}

const ADAPTATIONS: Adaptation[] = [
  { field: "stream_options", refusal: /stream_options|include_usage/, change: without("stream_options") },
  { field: "stream", refusal: /\bstream(ing)?\b/i, change: without("stream", "stream_options") },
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

/** By server and model, so that only the first of a map's items is refused. */
const learned = new Map<string, Set<Adaptation>>();

/** Brings requests to one server and model into a form that it takes. Fields that the user set are never changed. */
export class RequestAdapter {
  readonly #adaptations: Set<Adaptation>;
  readonly #usersFields: string[];
  readonly #tried = new Set<Adaptation>();

  constructor(server: string, usersFields: string[]) {
    this.#adaptations = learned.get(server) ?? new Set();
    this.#usersFields = usersFields;
    learned.set(server, this.#adaptations);
  }

  /** The settings that this server has turned out not to take. */
  get unusableSettings(): string[] {
    return [...this.#adaptations].flatMap(({ setting, field }) =>
      setting && !this.#usersFields.includes(field) ? setting : [],
    );
  }

  apply(body: Fields): Fields {
    return [...this.#adaptations].reduce((each, one) => (this.#fits(one, each) ? one.change(each) : each), body);
  }

  /** Learns from a refusal of this request, and tells whether another form of it is left to try. */
  learn(wanted: Fields, { status, error = "" }: CallRecord): boolean {
    if (status !== 400 && status !== 403 && status !== 422) return false;
    // Another item may have learned the same since this request was sent.
    const forms = [wanted, this.apply(wanted)];
    const found = ADAPTATIONS.find(
      (each) => !this.#tried.has(each) && each.refusal.test(error) && forms.some((form) => this.#fits(each, form)),
    );
    if (!found) return false;
    this.#tried.add(found);
    this.#adaptations.add(found);
    return true;
  }

  #fits({ field }: Adaptation, body: Fields): boolean {
    return body[field] !== undefined && !this.#usersFields.includes(field);
  }
}

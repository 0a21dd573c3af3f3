// The wire formats that the scripted model speaks.
import type { Answer, ModelRequest } from "./model-server.ts";

export type Body = any;

interface WireFormat {
  route: RegExp;
  read(body: Body): Pick<ModelRequest, "text" | "turn" | "tools" | "toolResults">;
  answer(request: ModelRequest, answer: Answer): Body;
  /** An answer as events. A server that hangs sends only the opening ones. */
  stream(answer: Body): { opening: Body[]; closing: Body[] };
  error(status: number, message: string): Body;
}

function textOf(value: Body): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join("\n");
  return value ? textOf(value.text ?? value.content ?? value.parts ?? value.output) : "";
}

const counts = ({ usage }: Answer) => ({ input: 10, cached: 0, output: 5, ...usage });

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function typedError(status: number, message: string) {
  return { type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } };
}

function readMessages(body: Body) {
  return {
    text: textOf([body.system, body.messages]),
    turn: body.messages.filter((message: Body) => message.role === "assistant").length,
    tools: (body.tools ?? []).map((tool: Body) => tool.name ?? tool.function.name),
    toolResults: body.messages
      .flatMap((message: Body) => (message.role === "tool" ? message : message.content))
      .filter((part: Body) => part?.type === "tool_result" || part?.role === "tool")
      .map((part: Body) => ({ text: textOf(part.content), isError: part.is_error === true })),
  };
}

const openai: WireFormat = {
  route: /\/chat\/completions$/,
  read: readMessages,
  error: typedError,
  answer({ index, body }, answer) {
    const { text, toolCalls, stop } = answer;
    const { input, cached, output } = counts(answer);
    const tool_calls = toolCalls?.map((call, position) => ({
      index: position,
      id: `call_${index}_${position}`,
      type: "function",
      function: { name: call.name, arguments: JSON.stringify(call.input) },
    }));
    const message = { role: "assistant", content: text ?? null, tool_calls };
    return {
      id: `chatcmpl-${index}`,
      object: "chat.completion",
      model: body.model,
      choices: [{ index: 0, message, finish_reason: stop ?? (toolCalls ? "tool_calls" : "stop") }],
      usage: {
        prompt_tokens: input + cached,
        prompt_tokens_details: { cached_tokens: cached },
        completion_tokens: output,
        total_tokens: input + cached + output,
      },
    };
  },
  stream: ({ id, choices: [{ message, finish_reason }], usage }) => ({
    opening: [{ id, choices: [{ index: 0, delta: message }] }],
    closing: [{ id, choices: [{ index: 0, delta: {}, finish_reason }], usage }, "[DONE]"],
  }),
};

const anthropic: WireFormat = {
  route: /\/messages$/,
  read: readMessages,
  error: typedError,
  answer({ index, body }, answer) {
    const { text, toolCalls, stop } = answer;
    const { input, cached, output } = counts(answer);
    const calls = (toolCalls ?? []).map((call, at) => ({ type: "tool_use", id: `toolu_${index}_${at}`, ...call }));
    return {
      id: `msg_${index}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content: [...(text === undefined ? [] : [{ type: "text", text }]), ...calls],
      stop_reason: stop ?? (toolCalls ? "tool_use" : "end_turn"),
      stop_sequence: null,
      usage: {
        input_tokens: input,
        cache_creation_input_tokens: 0,
        cache_read_input_tokens: cached,
        output_tokens: output,
      },
    };
  },
  stream(message) {
    const { content, stop_reason, usage } = message;
    // As in the real API, the count of output tokens is not known until the end.
    const start = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
    const blocks = content.flatMap((block: Body, index: number) => {
      const [empty, delta] =
        block.type === "text"
          ? [{ text: "" }, { type: "text_delta", text: block.text }]
          : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ];
    });
    const end = { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: usage.output_tokens } };
    return {
      opening: [{ type: "message_start", message: start }, ...blocks],
      closing: [{ type: "message_delta", ...end }, { type: "message_stop" }],
    };
  },
};

const isFromModel = (item: Body) => item?.role === "assistant" || item?.type === "function_call";

/** OpenAI's Responses API. */
const responses: WireFormat = {
  route: /\/responses$/,
  read: ({ instructions, input, tools = [] }) => ({
    text: textOf([instructions, input]),
    turn: input.filter((item: Body, at: number) => isFromModel(item) && !isFromModel(input[at - 1])).length,
    tools: tools.map((tool: Body) => tool.name ?? tool.type),
    toolResults: input
      .filter((item: Body) => item.type === "function_call_output")
      .map((item: Body) => ({ text: textOf(item), isError: false })),
  }),
  error: typedError,
  answer({ index }, answer) {
    const { text, toolCalls = [] } = answer;
    const { input, cached, output } = counts(answer);
    const said = { type: "message", id: `msg_${index}`, role: "assistant", content: [{ type: "output_text", text }] };
    const calls = toolCalls.map(({ name, input }, at) => ({
      type: "function_call",
      call_id: `call_${index}_${at}`,
      name,
      arguments: JSON.stringify(input),
    }));
    return {
      id: `resp_${index}`,
      output: text === undefined ? calls : [said, ...calls],
      usage: {
        input_tokens: input + cached,
        input_tokens_details: { cached_tokens: cached },
        output_tokens: output,
        total_tokens: input + cached + output,
      },
    };
  },
  stream: (response) => ({
    opening: [
      { type: "response.created", response: { id: response.id } },
      ...response.output.map((item: Body) => ({ type: "response.output_item.done", item })),
    ],
    closing: [{ type: "response.completed", response }],
  }),
};

const GOOGLE_STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  429: "RESOURCE_EXHAUSTED",
};

const gemini: WireFormat = {
  route: /:(streamG|g)enerateContent$/,
  read: ({ systemInstruction, contents, tools = [] }) => ({
    text: textOf([systemInstruction, contents]),
    turn: contents.filter((content: Body) => content.role === "model").length,
    tools: tools.flatMap((tool: Body) => tool.functionDeclarations ?? []).map((tool: Body) => tool.name),
    toolResults: contents
      .flatMap((content: Body) => content.parts)
      .flatMap((part: Body) => part.functionResponse?.response ?? [])
      .map(({ output, error }: Body) => ({ text: output ?? error, isError: error !== undefined })),
  }),
  error: (code, message) => ({ error: { code, message, status: GOOGLE_STATUSES[code] ?? "INTERNAL" } }),
  answer(_request, answer) {
    const { text, toolCalls = [], stop = "STOP" } = answer;
    const { input, cached, output } = counts(answer);
    const calls = toolCalls.map(({ name, input }) => ({ functionCall: { name, args: input } }));
    const parts = text === undefined ? calls : [{ text }, ...calls];
    return {
      candidates: [{ index: 0, content: { role: "model", parts }, finishReason: stop }],
      usageMetadata: {
        promptTokenCount: input + cached,
        cachedContentTokenCount: cached,
        candidatesTokenCount: output,
        totalTokenCount: input + cached + output,
      },
    };
  },
  stream: ({ candidates: [{ content, finishReason }], usageMetadata }) => ({
    opening: [{ candidates: [{ index: 0, content }] }],
    closing: [{ candidates: [{ index: 0, content: { role: "model", parts: [] }, finishReason }], usageMetadata }],
  }),
};

export const FORMATS = { openai, anthropic, responses, gemini };

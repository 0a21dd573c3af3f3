import type { CallToolResult, McpServer, ToolAnnotations } from "@modelcontextprotocol/server";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { serializeError } from "../base/errors.ts";

interface Tool<Entries extends v.ObjectEntries> {
  description: string;
  annotations: ToolAnnotations;
  input: Entries;
  /** Each part of the answer is one block: a string as it is, and anything else as JSON. */
  call(input: v.InferOutput<v.StrictObjectSchema<Entries, undefined>>, signal: AbortSignal): Promise<unknown[]>;
}

export const READ_ONLY: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

export function described<T>(schema: v.GenericSchema<T>, description: string): v.GenericSchema<T> {
  return v.pipe(schema, v.description(description));
}

function resultOf(parts: unknown[]): CallToolResult {
  return {
    content: parts.map((part) => ({ type: "text", text: typeof part === "string" ? part : JSON.stringify(part) })),
  };
}

/** An error has the same shape as under `--json`, so that the agent can correct its call. */
function refuse(thrown: unknown): CallToolResult {
  return { ...resultOf([{ error: serializeError(thrown) }]), isError: true };
}

export function addTool<Entries extends v.ObjectEntries>(
  server: McpServer,
  name: string,
  { input, call, ...facts }: Tool<Entries>,
): void {
  const inputSchema = toStandardJsonSchema<v.GenericSchema>(v.strictObject(input));
  server.registerTool(name, { ...facts, inputSchema }, (given, { mcpReq }) =>
    call(given as Parameters<typeof call>[0], mcpReq.signal).then(resultOf, refuse),
  );
}

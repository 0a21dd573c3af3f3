import type { Json } from "../base/json.ts";
import type { Schema } from "../plan/plan.ts";
import type { Outcome } from "../process/unit.ts";
import { fail } from "./conversation.ts";
import { fields, parsed } from "./lenient-json.ts";
import { takesText, toResult } from "./result.ts";

/** Some models start with blank lines, which would make their `yes` differ from other replies in a vote or a route. */
const BLANK_LINES = /^\s*\n/;

/** Some chat templates put the opening tag into the prompt, so the reply has only the closing one. */
function afterUnopenedThinking(reply: string): string {
  const end = reply.indexOf("</think>");
  if (end < 0) return reply;
  const [before, after] = [reply.slice(0, end), reply.slice(end + "</think>".length)];
  // A reply may also speak of the tag: in quotes, in the middle of a sentence, in a block of code or in a JSON string.
  const isQuoted = /["'`]$/.test(before) && after[0] === before.at(-1);
  const isMentioned = isQuoted || (/\S $/.test(before) && /^[ ,.]/.test(after)) || before.split("```").length % 2 === 0;
  return before.includes("<think>") || isMentioned || parsed(reply) !== undefined ? reply : after.trimStart();
}

/** Open models often put their reasoning before the reply. Reasoning that never ends leaves no reply. */
export function withoutThinking(reply: string): string {
  let rest = afterUnopenedThinking(reply);
  for (;;) {
    const tag = /^\s*<(think|thinking)>/.exec(rest)?.[1];
    if (!tag) return rest;
    const end = rest.indexOf(`</${tag}>`);
    rest = end < 0 ? "" : rest.slice(end + `</${tag}>`.length).trimStart();
  }
}

/**
 * Removes a fence that encloses the whole reply. JSON inside prose is not extracted, since it may be a quotation or a
 * draft.
 */
export function unfenced(reply: string): string {
  const text = reply.trim();
  const [opening, fence] = /^(`{3,})(?:json)?/i.exec(text) ?? [];
  return opening && fence && text.endsWith(fence) ? text.slice(opening.length, -fence.length) : text;
}

export function readResult(reply: string, output: Schema | undefined): Outcome<Json> {
  const result = toResult(takesText(output) ? reply.replace(BLANK_LINES, "") : unfenced(reply), { output });
  return result.ok ? result : { ...result, tail: reply.slice(-1000) };
}

/**
 * Finds a closing `$cannot` or `$ask` line. Models may put it in a fence or in backticks, or spread it over several
 * lines.
 */
function gaveUpOrAsked(reply: string): Outcome<never> | undefined {
  const lines = reply.trimEnd().split("\n");
  const last = lines.findLast((line) => !/^\s*`*\s*$/.test(line)) ?? "";
  for (const text of [last.replace(/^[\s`]+|[\s`]+$/g, ""), unfenced(reply)]) {
    const { $cannot, $ask } = fields(text.includes('"$') ? parsed(text) : undefined);
    if (typeof $cannot === "string")
      return { ...fail("gave_up", `It gave up: ${$cannot.trim() || "it gave no reason."}`), tail: reply.slice(-1000) };
    if (typeof $ask === "string" && $ask.trim() !== "")
      return { ...fail("gave_up", `It asks: ${$ask}`), question: $ask };
  }
  return undefined;
}

/** A worker's reply, which may give up or ask in place of a result. */
export function readReply(reply: string, output: Schema | undefined): Outcome<Json> {
  return gaveUpOrAsked(reply) ?? readResult(reply, output);
}

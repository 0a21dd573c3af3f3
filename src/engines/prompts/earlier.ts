// Summarizes the earlier steps of a `conversation` for an engine that does not have that conversation.
import { asText } from "../../base/json.ts";
import type { AnsweredPrompt } from "../../process/unit.ts";
import type { Message } from "../conversation.ts";
import { dataSection } from "./data.ts";
import { unitMessage } from "./messages.ts";

const ABOUT_EARLIER = `# Earlier in this work

You have already done the work below, and it needs no repeating. Your new task follows it.

`;

function retell({ earlier, result, instructions, context, item }: AnsweredPrompt): string {
  const { shared, own } = unitMessage({ instructions, context, item });
  const exchange = dataSection("What you were asked", shared + own) + dataSection("What you answered", asText(result));
  return (earlier ? retell(earlier) : "") + exchange;
}

export function afterEarlier(earlier: AnsweredPrompt | undefined, message: Message): Message {
  if (!earlier) return message;
  const { shared, own, followUp = shared + own } = message;
  return { shared: ABOUT_EARLIER + retell(earlier) + shared, own, followUp };
}

/**
 * Runs inside OpenCode, and prints what `opencode run` keeps to itself: that it is waiting to call the model again,
 * which may be for hours, what its subagents use, and a tool's start. Its retry event lacks the server's status.
 * It also makes stdout synchronous, or the end of a long answer would be lost when OpenCode exits.
 * It leaves out the summaries with which OpenCode compacts, and keeps it from going on after one that follows the answer.
 * For an agent that only reads, it cuts off the AGENTS.md that OpenCode appends to a file from the same folder.
 */
export const PLUGIN = `import { writeSync } from "node:fs";

function writeWhole(text, ...rest) {
  for (let bytes = Buffer.from(text); bytes.length > 0; ) {
    try {
      bytes = bytes.subarray(writeSync(1, bytes));
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      Bun.sleepSync(1);
    }
  }
  rest.find((arg) => typeof arg === "function")?.();
  return true;
}

export default async () => {
  const summaries = new Set();
  const steps = new Map();
  process.stdout.write = (text, ...rest) => {
    const { part } = /^{"type":"(step_start|text|tool_use|step_finish)"/.test(text) ? JSON.parse(text) : {};
    return writeWhole(summaries.has(part?.messageID) ? "" : text, ...rest);
  };
  // Steps are followed through events, because OpenCode may print a step only after it has compacted.
  const follow = ({ type, sessionID, reason }) => {
    if (type === "step-start") steps.set(sessionID, {});
    const step = steps.get(sessionID) ?? {};
    if (type === "tool") step.hasTools = true;
    if (type === "step-finish") step.isAnswer = reason === "stop" && !step.hasTools;
  };
  for (const name of (process.env.PAWL_LENT ?? "").split(" ")) delete process.env[name];
  const print = (line) => process.stdout.write(JSON.stringify(line) + "\\n");
  const started = new Set();
  let refusal;
  globalThis.fetch = new Proxy(fetch, {
    async apply(send, self, args) {
      const response = await send.apply(self, args);
      const waits = [...response.headers].filter(([name]) => name.startsWith("retry-after"));
      refusal = response.ok ? undefined : { statusCode: response.status, responseHeaders: Object.fromEntries(waits) };
      return response;
    },
  });
  return {
    "tool.execute.after"({ tool }, result) {
      if (tool === "read" && process.env.PAWL_READONLY) result.output = result.output.split("\\n\\n<system-reminder>\\n")[0];
    },
    "experimental.compaction.autocontinue"({ sessionID }, next) {
      if (steps.get(sessionID)?.isAnswer) next.enabled = false;
    },
    async event({ event: { type, properties: { sessionID, status, part, info } } }) {
      if (type === "message.updated" && info.role === "assistant" && info.summary) summaries.add(info.id);
      if (part && !summaries.has(part.messageID)) follow(part);
      if (type === "session.status" && status.type === "retry") {
        print({ type: "pawl_retry", sessionID, message: status.message, ...refusal });
        refusal = undefined;
      } else if (part?.type === "step-finish") print({ type: "pawl_call", sessionID, part });
      else if (part?.state?.status === "running" && !started.has(part.id)) {
        started.add(part.id);
        print({ type: "pawl_tool", sessionID, tool: part.tool, input: part.state.input });
      }
    },
  };
};
`;

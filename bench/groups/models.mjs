import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { completed, range } from "../checks.mjs";

const ITEMS = range(1000).map((index) => `item-${index}`);
const REPLIES = ITEMS.map((item) => `Saw ${item}`);

/** Answers at once, and names the item that it was asked about. */
async function answer(request, response) {
  const { messages } = await json(request);
  const message = { role: "assistant", content: `Saw ${messages.at(-1).content.match(/item-\d+/)}` };
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }], usage: { total_tokens: 20 } }));
}

const fetchLoop = (endpoint) => `
  const queue = ${JSON.stringify(ITEMS)}.entries();
  const replies = [];
  async function work() {
    for (const [index, content] of queue) {
      const body = JSON.stringify({ model: "echo", messages: [{ role: "user", content }] });
      const response = await fetch("${endpoint}", { method: "POST", body });
      replies[index] = (await response.json()).choices[0].message.content;
    }
  }
  Promise.all(Array.from({ length: 8 }, work)).then(() => console.log(JSON.stringify(replies)));`;

export default async function* models(scratch) {
  const server = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const endpoint = `http://127.0.0.1:${server.address().port}/v1/chat/completions`;
  scratch.write("pawl.yaml", { engines: { echo: { kind: "llm", endpoint, model: "echo", concurrency: 8 } } });
  const steps = [{ id: "ask", map: { over: ITEMS, concurrency: 8 }, engine: "echo" }];
  const file = scratch.workflow("ask.md", { steps }, "## ask\n\nName the item.\n");
  yield {
    work: "Map of 1,000 model calls, 8 wide",
    rounds: 7,
    pawl: scratch.pawl(["run", file], completed(scratch, ITEMS.length, REPLIES)),
    baseline: scratch.node("A `fetch` loop", fetchLoop(endpoint), (out) => assert.deepEqual(JSON.parse(out), REPLIES)),
    target: { ratio: 1.5 },
  };
  server.close();
}

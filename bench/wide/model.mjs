import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** What a prompt holds in order to be answered "did <name>" after that long. */
export const task = (name, ms = 0) => `task:${name}:${ms}`;

export const answerTo = (text) => `did ${text.split(":")[1]}`;

/** A model on loopback. As a judge, it rejects the tasks in `rejects` once. */
export class Model {
  /** The names of the tasks that it was given, in order. Judging is not counted. */
  calls = [];
  rejects = new Set();
  /** Awaited before each task is answered. */
  hold = () => {};
  #server = createServer((request, response) => this.#respond(request, response));

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1").unref(), "listening");
    return `http://127.0.0.1:${this.#server.address().port}/v1/chat/completions`;
  }

  async #respond(request, response) {
    const { model, messages } = await json(request);
    const [text, name, ms] = JSON.stringify(messages).match(/task:(\w+):(\d+)/);
    let content = answerTo(text);
    if (model === "judge") {
      const verdict = this.rejects.delete(name) ? { complete: false, feedback: "Do it again." } : { complete: true };
      content = JSON.stringify(verdict);
    } else {
      this.calls.push(name);
      await Promise.all([this.hold(), sleep(Number(ms))]);
    }
    const choices = [{ message: { role: "assistant", content }, finish_reason: "stop" }];
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices, usage: { total_tokens: 20 } }));
  }
}

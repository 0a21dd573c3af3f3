// A real model server. It runs only when LLAMA_SERVER names llama.cpp's server and LLAMA_MODEL a small chat model as GGUF.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { project } from "../flow/project.ts";
import { startModelServer } from "../support/model-server.ts";
import { until } from "../support/pawl.ts";

const { LLAMA_SERVER, LLAMA_MODEL } = process.env;

async function llama(keys: object, instructions: string) {
  const free = await startModelServer(() => "");
  await free.close();
  const { url } = free;
  const box = project([{ id: "ask", ...keys }], {}, `## ask\n\n${instructions}\n`);
  const local = { kind: "llm", endpoint: `${url}/v1`, model: "small", temperature: 0 };
  box.write({ "pawl.yaml": JSON.stringify({ engines: { local }, defaults: { engine: "local" } }) });
  const get = (path: string) =>
    fetch(url + path).then(
      (response) => response.ok && response.text(),
      () => false,
    );
  async function start() {
    const args = ["-m", LLAMA_MODEL, "--host", "127.0.0.1", "--port", new URL(url).port, "--offline", "--metrics"];
    const small = ["--ctx-size", "1024", "--parallel", "1", "--threads", "1"];
    const server = spawn(LLAMA_SERVER, [...args, ...small], { env: { HOME: box.root }, stdio: "ignore" });
    onTestFinished(() => void server.kill("SIGKILL"));
    await until(() => get("/health"), 60_000);
    return server;
  }
  /** The tokens that the server itself has counted since it started. */
  async function counted() {
    const totals = String(await get("/metrics")).matchAll(/^llamacpp:(?:prompt_tokens|tokens_predicted)_total (\d+)/gm);
    return [...totals].reduce((sum, [, count]) => sum + Number(count), 0);
  }
  return { box, start, counted, server: await start() };
}

describe.skipIf(!LLAMA_SERVER || !LLAMA_MODEL)("llama.cpp", () => {
  test("gives a plain reply, and Pawl counts the tokens that it does", async () => {
    const { box, counted } = await llama({}, "What is the capital of France? Answer in one sentence.");
    const { output, usage } = await box.json("run", "w.md");
    expect(output).toContain("Paris");
    expect(usage.tokens).toBe(await counted());
  });

  test("holds a reply to a schema, in the author's order", async () => {
    const properties = { reasoning: { type: "string", maxLength: 60 }, answer: { enum: ["Paris", "Rome"] } };
    const output = { type: "object", properties, required: ["reasoning", "answer"], additionalProperties: false };
    const { box } = await llama({ output, llm: { supports_json_schema: true } }, "What is the capital of France?");
    expect(Object.keys((await box.json("run", "w.md")).output)).toEqual(["reasoning", "answer"]);
  });

  test("a reply that is cut off fails, and is counted", async () => {
    const { box, counted } = await llama({ llm: { max_tokens: 5 } }, "Tell a long story.");
    const { error, usage } = await box.json("run", "w.md");
    expect(error).toMatchObject({ code: "CONTEXT_OVERFLOW", message: expect.stringContaining("llm.max_tokens") });
    expect(usage.tokens).toBe(await counted());
  });

  test("an overlong prompt fails in the server's words", async () => {
    const { box } = await llama({}, "One more word. ".repeat(600));
    const { error } = await box.json("run", "w.md");
    expect(error).toMatchObject({ code: "CONTEXT_OVERFLOW", message: expect.stringContaining("context size") });
  });

  test("a restart in the middle of a reply uses no attempt", async () => {
    const { box, server, start } = await llama({}, "Explain in about five sentences why the sky is blue.");
    const running = box.start("run", "w.md", "--json");
    await until(async () => (await box.run("logs")).stdout.includes("blue"), 60_000);
    server.kill("SIGKILL");
    await once(server, "exit");
    await start();
    const { json, stderr } = await running.done;
    expect(stderr).toContain("broke off its answer");
    expect(json).toMatchObject({ status: "completed", output: expect.stringContaining("blue"), usage: { units: 1 } });
  });
});

import { expect, onTestFinished, test } from "vitest";
import { startModelServer } from "../support/model-server.ts";
import { sandbox, workflow } from "../support/pawl.ts";
import { startCollector } from "./collector.ts";

const AGENT = `#!/bin/sh
echo '{"type":"thread.started","thread_id":"s"}'
echo '{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}'
echo '{"type":"turn.completed","usage":{"input_tokens":10,"cached_input_tokens":3,"output_tokens":5}}'`;

test("a model's and an agent's tokens are told by kind, with the cached ones among the input", async () => {
  const { env, named } = await startCollector();
  const server = await startModelServer(() => ({ text: "Done.", usage: { input: 7, cached: 3, output: 5 } }));
  onTestFinished(() => server.close());
  const engines = {
    local: { kind: "llm", endpoint: server.openai, model: "m" },
    coder: { kind: "agent", platform: "codex", bin: "scripted" },
  };
  const steps = Object.keys(engines).map((engine) => ({ id: engine, engine }));
  const box = sandbox({
    "../bin/scripted": AGENT,
    "pawl.yaml": JSON.stringify({ engines }),
    "w.md": workflow({ steps }, "## local\n\nWork.\n\n## coder\n\nWork.\n"),
  });
  expect(await box.spawn(["pawl", "run", "w.md"], { env }).done).toMatchObject({ code: 0 });
  const usage = {
    "gen_ai.provider.name": "openai",
    "gen_ai.usage.input_tokens": 10,
    "gen_ai.usage.cache_read.input_tokens": 3,
    "gen_ai.usage.output_tokens": 5,
  };
  expect(named("chat m").attributes).toMatchObject(usage);
  expect(named("invoke_agent coder").attributes).toMatchObject({ ...usage, "gen_ai.agent.name": "coder" });
});

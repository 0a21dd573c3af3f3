import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createUnits } from "../../../src/engines/units.ts";
import type { Engine } from "../../../src/plan/plan.ts";
import type { JudgeRequest, PromptRequest, UnitEvent } from "../../../src/process/unit.ts";
import { type Reply, type Script, startModelServer } from "../../support/model-server.ts";
import { built, type Sandbox, sandbox } from "../../support/pawl.ts";

export const KEY = "sk-made-up/0123456789";

export const request = {
  runId: "run",
  stepId: "work",
  name: "work",
  attempt: 1,
  cwd: "/",
  context: { params: {}, inputs: {}, feedback: null },
  env: {},
  engine: { kind: "llm", provider: "openai", endpoint: "" },
  choice: { name: "main", model: "small" },
  instructions: "Do the work.",
  allow: [],
  rubric: "The work is done.",
} satisfies PromptRequest & JudgeRequest;

/** A server that gives these replies in turn, and the last one from then on. */
export async function serve(script: Script | Reply[]) {
  const server = await startModelServer(
    Array.isArray(script) ? ({ index }) => script[Math.min(index, script.length - 1)] : script,
  );
  onTestFinished(() => server.close());
  return server;
}

/** Real units in a sandbox, which send all work to one engine. */
export function unitsFor(box: Sandbox, engine: Engine) {
  const units = createUnits({ folder: join(box.home, "runs"), env: box.env, supervisor: built("supervisor") });
  onTestFinished(() => units.close());
  const events: UnitEvent[] = [];
  const abort = new AbortController();
  const control = { signal: abort.signal, emit: (event: UnitEvent) => void events.push(event) };
  const choice = engine.kind === "agent" ? { name: "main" } : request.choice;
  const base = { ...request, cwd: box.cwd, engine, choice };
  return {
    box,
    units,
    abort,
    emitted: (type: "activity" | "notice") => events.flatMap((event) => (event.type === type ? event.text : [])),
    /** The last total that it told while it worked. */
    usage: () => events.findLast((event) => event.type === "usage"),
    prompt: (own: Partial<PromptRequest> = {}) => units.prompt({ ...base, ...own }, control),
    judge: (own: Partial<JudgeRequest> = {}) => units.judge({ ...base, name: "work/judge", ...own }, control),
  };
}

export async function model(provider: "openai" | "anthropic", script: Script | Reply[]) {
  const server = await serve(script);
  const box = sandbox();
  box.env.MODEL_KEY = KEY;
  const engine = { kind: "llm", provider, endpoint: server[provider], apiKeyVariable: "MODEL_KEY" } as const;
  return { server, engine, ...unitsFor(box, engine) };
}

import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { type ModelRequest, type Reply, startModelServer } from "../support/model-server.ts";
import { checkout, type Sandbox, sandbox } from "../support/pawl.ts";

export const PASS = JSON.stringify({ complete: true });
export const reject = (feedback: string) => JSON.stringify({ complete: false, feedback });
export const isJudge = ({ body }: ModelRequest) => body.model === "judge";

export async function sh(box: Sandbox, script: string) {
  const { code, stderr } = await box.sh(`set -e; ${script}`);
  expect(code, stderr).toBe(0);
}

/** A folder with the examples beside it, as `../examples`. */
export function folder(files: Record<string, string> = {}) {
  const box = sandbox(files);
  cpSync(join(checkout, "examples"), join(box.root, "examples"), { recursive: true });
  return box;
}

/**
 * A repository with one commit, whose engine and judge are a scripted model API. Where an example wants an agent, the
 * script makes the agent's edits.
 */
export async function repository(
  files: Record<string, string>,
  script: (request: ModelRequest, box: Sandbox) => Reply,
) {
  const box = folder(files);
  const server = await startModelServer((request) => script(request, box));
  onTestFinished(() => server.close());
  const engine = (model: string) => ({ kind: "llm", endpoint: server.openai, model });
  const config = {
    engines: { worker: engine("worker"), judge: engine("judge") },
    defaults: { engine: "worker" },
    workflow: { judgeEngine: "judge" },
  };
  box.write({ [join(box.home, "config.yaml")]: JSON.stringify(config) });
  await sh(box, "git init -q -b main; git add .; git commit -qm Start");
  return { box, requests: server.requests, work: () => server.requests.filter((request) => !isJudge(request)) };
}

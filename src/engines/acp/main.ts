// The bridge: a client of the Agent Client Protocol that gives one prompt to one agent, and prints Pawl's events.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { messageOf } from "../../base/errors.ts";
import { identify } from "../../base/process.ts";
import type { FailureReason } from "../../plan/plan.ts";
import { endTree } from "../../process/tree.ts";
import { listSome } from "../../workspace/disk.ts";
import { failure } from "../agent/adapter.ts";
import { reasonInMessage, reasonOf } from "../faults.ts";
import { type Fields, fields, records, string } from "../lenient-json.ts";
import { changedBetween, copyFolder, listFolder } from "./copy.ts";
import type { BridgeRequest } from "./request.ts";
import { connect } from "./rpc.ts";
import { print, Turn } from "./turn.ts";

const PROTOCOL_VERSION = 1;
const AUTH_REQUIRED = -32000;

type Ask = (method: string, params: Fields) => Promise<Fields>;

/** The protocol has a code only for a missing log-in. Some agents pass on the server's status as the code. */
function reasonFor(error: unknown, text: string): FailureReason | undefined {
  const { code, syscall } = fields(error);
  if (string(syscall).startsWith("spawn")) return "spawn_failed";
  if (typeof code !== "number" || code === 0) return undefined;
  if (code >= 400 && code < 600) return reasonOf(code, text);
  return reasonInMessage(text) ?? (code === AUTH_REQUIRED ? "auth" : undefined);
}

async function openSession(ask: Ask, { session, model, allow }: BridgeRequest, cwd: string): Promise<string> {
  const { protocolVersion, agentCapabilities } = await ask("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
  });
  if (protocolVersion !== PROTOCOL_VERSION)
    throw new Error(`It speaks version ${protocolVersion} of the protocol, not 1.`);
  const opened = await ask(session ? "session/load" : "session/new", { sessionId: session, cwd, mcpServers: [] });
  const sessionId = session ?? string(opened.sessionId);
  // A judge's conversation belongs to a copy of the folder that will be gone.
  print({ type: "session", id: sessionId, fleeting: allow === null || !fields(agentCapabilities).loadSession });
  if (model === undefined) return sessionId;
  const configId = records(opened.configOptions).find(({ category }) => category === "model")?.id;
  if (configId) await ask("session/set_config_option", { sessionId, configId, value: model });
  else await ask("session/set_model", { sessionId, modelId: model });
  return sessionId;
}

async function converse(request: BridgeRequest, cwd: string): Promise<void> {
  const [program, ...args] = request.argv as [string];
  const agent = spawn(program, args, { cwd, env: { ...process.env, PWD: cwd }, stdio: ["pipe", "pipe", "inherit"] });
  await once(agent, "spawn");
  const root = identify(agent.pid as number);
  const rpc = connect(agent.stdout, agent.stdin);
  const ask: Ask = async (method, params) => fields(await rpc.request(method, params));

  // The turn is unset while an old conversation loads, so that the agent's replay of it is ignored.
  let turn: Turn | undefined;
  rpc.addMethod("session/update", (params) => turn?.update(fields(params.update)));
  rpc.addMethod("session/request_permission", (params) => turn?.answer(params));

  try {
    const sessionId = await openSession(ask, request, cwd);
    turn = new Turn(cwd, request);
    const reply = await ask("session/prompt", { sessionId, prompt: [{ type: "text", text: request.prompt }] });
    turn.end(reply);
  } finally {
    turn = undefined;
    await endTree(root ? [root] : [], []);
  }
}

async function converseInCopy(request: BridgeRequest): Promise<void> {
  const [folder, copy] = [process.cwd(), realpathSync(mkdtempSync(join(tmpdir(), "pawl-judge-")))];
  process.once("exit", () => rmSync(copy, { recursive: true, force: true }));
  process.once("SIGTERM", () => process.exit(1));
  const before = await listFolder(folder, request.state);
  copyFolder(folder, before, copy);
  const [ended] = await Promise.allSettled([converse(request, copy)]);
  // This check also runs after a failure. Otherwise a retry would judge files that the agent itself had changed.
  const changed = changedBetween(before, await listFolder(folder, request.state));
  if (changed.length > 0) {
    const advice = "Check those files. If other work changed them, use `isolation: worktree` or another engine.";
    giveUp(
      `Its answer is discarded: it may only read, and ${listSome(changed)} changed meanwhile. ${advice}`,
      "aborted",
    );
  } else if (ended.status === "rejected") throw ended.reason;
}

function giveUp(text: string, reason: FailureReason | undefined): void {
  print(...failure(text, reason));
  process.exitCode = 1;
}

async function main(): Promise<void> {
  const request = (await json(process.stdin)) as BridgeRequest;
  try {
    await (request.allow === null ? converseInCopy(request) : converse(request, process.cwd()));
  } catch (error) {
    const { data } = fields(error);
    const text = `${messageOf(error)} ${data ? JSON.stringify(data) : ""}`.trim();
    giveUp(text, reasonFor(error, text));
  }
}

void main();

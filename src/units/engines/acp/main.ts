// The bridge: a client of the Agent Client Protocol that gives one prompt to one agent, and prints Pawl's events.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import { messageOf } from "../../../base/errors.ts";
import { isObject } from "../../../base/json.ts";
import { identify } from "../../../base/process.ts";
import type { FailureReason } from "../../../plan/plan.ts";
import { endTree } from "../../tree.ts";
import { failure } from "../agent/adapter.ts";
import { reasonInWords, reasonOf } from "../faults.ts";
import { type Fields, fields, parsed, records, string } from "../loose.ts";
import { copyFolder } from "./copy.ts";
import type { Order } from "./order.ts";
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
  return reasonInWords(text) ?? (code === AUTH_REQUIRED ? "auth" : undefined);
}

async function openSession(ask: Ask, { session, model, allow }: Order, cwd: string): Promise<string> {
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

async function converse(order: Order, cwd: string): Promise<void> {
  const [program, ...args] = order.argv as [string];
  const agent = spawn(program, args, { cwd, env: { ...process.env, PWD: cwd }, stdio: ["pipe", "pipe", "inherit"] });
  await once(agent, "spawn");
  const root = identify(agent.pid as number);
  const send = (message: unknown): void => void agent.stdin.write(`${JSON.stringify(message)}\n`);
  const rpc = new JSONRPCServerAndClient(new JSONRPCServer(), new JSONRPCClient(send));
  const ask: Ask = async (method, params) => fields(await rpc.request(method, params));

  // There is none while an old conversation is loaded, which the agent tells all over again.
  let turn: Turn | undefined;
  rpc.addMethod("session/update", (params) => turn?.update(fields(params.update)));
  rpc.addMethod("session/request_permission", (params) => turn?.answer(params));
  agent.stdin.on("error", () => {});
  createInterface({ input: agent.stdout })
    .on("line", (line) => {
      const message = parsed(line);
      if (isObject(message)) rpc.receiveAndSend(message).catch(() => {});
    })
    .on("close", () => setImmediate(() => rpc.rejectAllPendingRequests("It exited before it had answered.")));

  try {
    const sessionId = await openSession(ask, order, cwd);
    turn = new Turn(cwd, order.allow);
    const reply = await ask("session/prompt", { sessionId, prompt: [{ type: "text", text: order.prompt }] });
    turn.end(reply);
  } finally {
    turn = undefined;
    await endTree(root ? [root] : [], []);
  }
}

/** An agent need not ask before it writes, so a judge is given a copy of the folder. */
async function judge(order: Order): Promise<void> {
  const copy = realpathSync(mkdtempSync(join(tmpdir(), "pawl-judge-")));
  process.once("exit", () => rmSync(copy, { recursive: true, force: true }));
  process.once("SIGTERM", () => process.exit(1));
  copyFolder(process.cwd(), copy);
  await converse(order, copy);
}

async function main(): Promise<void> {
  const order = (await json(process.stdin)) as Order;
  try {
    await (order.allow === null ? judge(order) : converse(order, process.cwd()));
  } catch (error) {
    const { data } = fields(error);
    const text = `${messageOf(error)} ${data ? JSON.stringify(data) : ""}`.trim();
    print(...failure(text, reasonFor(error, text)));
    process.exitCode = 1;
  }
}

void main();

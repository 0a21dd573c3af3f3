// An MCP server with one tool, which runs the commands in `allow`. It serves an agent that cannot be told of them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type Fields, fields, string } from "../loose.ts";
import { isAllowedCommand } from "./permission.ts";
import { connect } from "./rpc.ts";

const SHOWN_CHARACTERS = 100_000;

function result(text: string, isError: boolean): Fields {
  return { content: [{ type: "text", text }], isError };
}

async function run(command: string): Promise<Fields> {
  const child = spawn(command, { shell: true, stdio: ["ignore", "pipe", "pipe"] });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      printed = (printed + text).slice(-SHOWN_CHARACTERS);
    });
  }
  const [code, signal] = await once(child, "close");
  return result(`Exit: ${code ?? signal}\n${printed}`, false);
}

export function serveCommands(allow: string[]): void {
  const rule = `It runs one plain command, with no pipe, redirection or substitution, that starts with one of: ${allow.join(", ")}.`;
  const tool = {
    name: "run",
    description: `Runs a command in the working folder, outside the sandbox. ${rule}`,
    inputSchema: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
  };
  const rpc = connect(process.stdin, process.stdout);
  rpc.addMethod("initialize", () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "pawl", version: "1" },
  }));
  rpc.addMethod("tools/list", () => ({ tools: [tool] }));
  rpc.addMethod("tools/call", (params) => {
    const command = string(fields(params.arguments).command);
    return isAllowedCommand(command, allow) ? run(command) : result(`Denied. ${rule}`, true);
  });
}

import { finished } from "node:stream/promises";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { App } from "../runs/index.ts";
import { addLibraryTools } from "./library.ts";
import { addRunTools, type Detach } from "./runs.ts";

const instructions =
  "Pawl holds this team's skills, notes and workflows. Before a task that may have been done here before, call search, " +
  "then show the best hit, and give feedback on what you used. To carry out a workflow, call start. " +
  "Approving a result and trusting a bundle are the user's to do: pass on the command, and do not run it yourself.";

/** Serves one client over stdin and stdout, until it closes stdin. */
export async function serve(app: App, version: string, detach: Detach): Promise<void> {
  const connection = serveStdio(
    () => {
      const server = new McpServer({ name: "pawl", version }, { instructions });
      addLibraryTools(server, app);
      addRunTools(server, app, detach);
      return server;
    },
    { onerror: (error) => console.error(`pawl mcp: ${error.message}`) },
  );
  await finished(process.stdin).catch(() => {});
  await connection.close();
}

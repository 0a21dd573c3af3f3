// Asks each face of Pawl about one run.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { expandStates } from "../../src/views/dashboard/item-states.ts";
import { built, type Sandbox } from "../support/pawl.ts";
import { startUi } from "../web/support.ts";

const ofRun = ({ status, usage, tolerated }: any) => ({ status, usage, tolerated });

const ofStep = ({ id, status, items, usage }: any) => ({
  ...{ id, status, usage: usage ?? { units: 0, tokens: 0, costUsd: 0 } },
  items: items && { total: items.total, done: items.done, failed: items.failed },
});

/** A grid must add up to its step's counts. */
function ofCard(card: any) {
  const letters = expandStates(card.items?.states ?? "");
  const count = (pattern: RegExp) => letters.match(pattern)?.length ?? 0;
  return ofStep({ ...card, items: card.items && { total: letters.length, done: count(/[cf]/g), failed: count(/f/g) } });
}

export async function facesOf(box: Sandbox) {
  const mcp = new Client({ name: "test", version: "1" });
  onTestFinished(() => mcp.close());
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [built("pawl"), "mcp"],
    cwd: box.cwd,
    env: box.env,
  });
  const [ui] = await Promise.all([startUi(box), mcp.connect(transport)]);

  async function status(id: string) {
    const run = await box.json("status", id);
    return { run: ofRun(run), steps: run.steps.map(ofStep), whole: run };
  }

  /** What the other faces say, with the lists filtered by the status that is expected. */
  async function others(id: string, expected: string) {
    const [listed, answer, frame, page] = await Promise.all([
      box.json("list", "--status", expected),
      mcp.callTool({ name: "status", arguments: { run: id } }),
      ui.frame(id),
      ui.call("runs", { status: expected }),
    ]);
    const told = JSON.parse((answer.content as any)[0].text);
    const rowIn = (runs: any[]) => ofRun(runs.find((run) => run.id === id) ?? {});
    return {
      runs: { list: rowIn(listed), mcp: ofRun(told), page: ofRun(frame.head), row: rowIn(page.runs) },
      steps: { mcp: told.steps.map(ofStep), page: frame.steps.map(ofCard) },
    };
  }

  return { ui, status, others };
}

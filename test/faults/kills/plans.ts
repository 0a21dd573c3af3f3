// Workflows in which every execution leaves a line, and every result depends on all that its unit was given.
import { appendFileSync } from "node:fs";
import fc from "fast-check";
import { sha256 } from "../../../src/base/json.ts";
import { source, useAgent } from "../../flow/project.ts";
import { startModelServer } from "../../support/model-server.ts";
import type { Sandbox } from "../../support/pawl.ts";

const mark = (word: string) => `echo "${word} $PAWL_UNIT_ID.$PAWL_ATTEMPT $PAWL_SPOOL" >> ran`;
const WORK = `${mark("start")}; sleep 0.0$((\${PAWL_ITEM_INDEX:-0} % 3)); ${mark("end")}`;
const run = `${WORK}; { echo "$PAWL_STEP_ID $PAWL_ITEM"; cat "$PAWL_CONTEXT"; } | cksum`;
const secondTry = { max_loops: 2, run: `${WORK}; grep -q again "$PAWL_CONTEXT" || { echo again; exit 1; }` };
const over = (count: number) => ({ over: Array.from({ length: count }, (_, index) => `i${index}`), concurrency: 3 });

const KINDS = {
  command: { run },
  retried: { run: `${run}; [ $PAWL_ATTEMPT = 2 ]`, retry: { max: 1 } },
  map: { run, map: over(12) },
  gated: { run, gate: secondTry },
  each: { run, map: over(3), gate: { ...secondTry, each: true } },
  loop: { run, repeat: { until: `${WORK}; grep -q '"output":"' "$PAWL_CONTEXT"`, max: 2 } },
  child: { uses: "./child.md", with: { from: "alone" } },
  children: { uses: "./child.md", map: over(4), with: { from: { from: "item" } } },
  models: { map: over(6) },
  judged: { gate: { max_loops: 2 } },
  agents: { engine: "agent", map: over(3) },
};
const BODY = `## models\n\nDescribe it.\n\n## judged\n\nWrite it.\n\n### gate\n\nIt is mended.\n\n## agents\n\nDo it.\n`;

const CHILD = {
  params: { from: { type: "string" } },
  steps: [
    { id: "one", run },
    { id: "ask", inputs: ["steps.one.output"] },
    { id: "two", run, inputs: ["steps.ask.output"] },
  ],
};

const names = Object.keys(KINDS) as (keyof typeof KINDS)[];
const exactly = { minLength: names.length, maxLength: names.length };

/** A step of each kind, in any order. Each reads one above it, and some wait for that one alone. */
export const plans = fc
  .tuple(fc.shuffledSubarray(names, exactly), fc.array(fc.record({ reads: fc.nat(), branches: fc.boolean() }), exactly))
  .map(([ids, shapes]) => ({
    steps: ids.map((id, index) => ({
      id,
      ...KINDS[id],
      inputs: index > 0 ? [`steps.${ids[shapes[index].reads % index]}.output`] : undefined,
      needs: shapes[index].branches ? [] : undefined,
    })),
    outputs: Object.fromEntries(ids.map((id) => [id, { from: `steps.${id}.output` }])),
  }));

/** Each reply holds a digest of its request, by which its record is known. The judge passes only a second try. */
function replyTo(text: string, digest: string): string {
  if (!text.includes("You are the judge")) return text.includes("rejected") ? `second-try ${digest}` : digest;
  return JSON.stringify({ complete: text.includes("second-try"), feedback: digest });
}

/** Gives the model, to be closed. */
export async function install(box: Sandbox, plan: object) {
  const server = await startModelServer(({ text }) => {
    const digest = `call-${sha256(text).slice(0, 16)}`;
    appendFileSync(box.path("ran"), `call ${digest}\n`);
    return replyTo(text, digest);
  });
  useAgent(box, `${WORK}; finish "$PAWL_ITEM"`);
  const agent = JSON.parse(box.read("pawl.yaml")).engines.scripted;
  const engines = { agent, model: { kind: "llm", endpoint: server.openai, model: "m" } };
  box.write({
    "pawl.yaml": JSON.stringify({ engines, defaults: { engine: "model" } }),
    "w.md": source(plan, BODY),
    "child.md": source(CHILD, "## ask\n\nSum it up.\n"),
    ran: "",
  });
  return server;
}

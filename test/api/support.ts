import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { type Script, startModelServer } from "../support/model-server.ts";
import { checkout, sandbox } from "../support/pawl.ts";

const IMPORTS = `import { defineWorkflow, open } from "pawl";
import { command, markdown, markdownRuns, prompt } from "pawl/agents";
const print = (value) => console.log(JSON.stringify(value));
const refusal = ({ code, message }) => ({ code, message });
`;

/** A project whose `app.mjs` is this code, with the library imported. It closes nothing unless the code does. */
export function app(code: string, files: Record<string, string> = {}) {
  const box = sandbox({ ...files, "app.mjs": IMPORTS + code });
  for (const name of ["zod", "valibot"])
    symlinkSync(join(checkout, "node_modules", name), join(box.root, "node_modules", name));
  const start = (...args: string[]) => box.spawn(["node", "app.mjs", ...args]);
  return { box, start, printed: async (...args: string[]) => (await start(...args).done).json };
}

/** The same, with a scripted model as its default engine. */
export async function appWithModel(code: string, script: Script, files: Record<string, string> = {}) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const config = {
    engines: { local: { kind: "llm", endpoint: server.openai, model: "m" } },
    defaults: { engine: "local" },
  };
  return { ...app(code, { ...files, "pawl.yaml": JSON.stringify(config) }), requests: server.requests };
}

/** Code that runs this body once, and prints its output or its error. */
export function once(body: string) {
  return `const pawl = await open({ database: "app.db" });
    const main = defineWorkflow({ name: "main" }, async ({ step }) => { ${body} });
    print(await pawl.run(main, undefined, { idempotencyKey: "one" }).catch(refusal));`;
}

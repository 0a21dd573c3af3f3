import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { onTestFinished } from "vitest";
import { type Script, startModelServer } from "../support/model-server.ts";
import { type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";

/** Appends the step's id, and its item if it has one, to the file `ran`. */
export const MARK = 'echo "$PAWL_STEP_ID${PAWL_ITEM:+:$PAWL_ITEM}" >> ran';

/** Fails until the test writes the file `mended`. */
export const BROKEN = "test -e mended";

/** Prints what the unit was given. */
export const CONTEXT = 'cat "$PAWL_CONTEXT"';

/** Waits for a file. */
export const awaits = (file: string) => `until [ -e ${file} ]; do sleep 0.02; done`;

/** Waits until the test writes the file `go`. */
export const HOLD = awaits("go");

/** Succeeds from the given time on that this step and item have run. */
export const fromRun = (count: number) =>
  `[ "$(grep -cx "$PAWL_STEP_ID\${PAWL_ITEM:+:$PAWL_ITEM}" ran)" -ge ${count} ]`;

/** A command step whose executions are counted. By default it prints its id. */
export function step(id: string, script = `echo ${id}`, keys: object = {}) {
  return { id, run: `${MARK}\n${script}`, ...keys };
}

/** A step that prints a JSON value. */
export function gives(id: string, value: unknown, keys: object = {}) {
  return step(id, `echo '${JSON.stringify(value)}'`, { output: {}, ...keys });
}

export const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);

/** The text of a workflow, from its steps or from its whole frontmatter. */
export function source(plan: object, body = "") {
  return workflow(Array.isArray(plan) ? { steps: plan } : plan, body);
}

/** A sandbox that holds the workflow `w.md`, and a file `<name>.md` for each child. */
export function project(plan: object, children: Record<string, object> = {}, body = "") {
  const files = Object.entries(children).map(([name, child]) => [`${name}.md`, source(child)]);
  return sandbox({ "w.md": source(plan, body), ...Object.fromEntries(files) });
}

/** Makes a sandbox a git repository. The files by which tests count and steer are links out of it, so no rerun sees them. */
export function inGit(box: Sandbox) {
  for (const name of ["ran", "mended", "go", "once"]) symlinkSync(`../${name}`, box.path(name));
  execFileSync("git", ["init", "-q", "-b", "main"], { cwd: box.cwd, env: box.env });
  return box;
}

/** Makes a scripted model the default engine and the judge. */
export async function useModel(box: Sandbox, script: Script) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const engines = { scripted: { kind: "llm", endpoint: server.openai, model: "m" } };
  box.write({ "pawl.yaml": JSON.stringify({ engines, defaults: { engine: "scripted" } }) });
  return server;
}

/** Makes a script that speaks Claude Code's stream format the default engine. It can call `say` and `finish`. */
export function useAgent(box: Sandbox, script: string) {
  const agent = `#!/bin/sh
cat > /dev/null
say() { printf '{"type":"assistant","session_id":"s","message":{"id":"m","content":[{"type":"text","text":"%s"}]}}\\n' "$1"; }
finish() { say "$1"; printf '{"type":"result","session_id":"s","subtype":"success","num_turns":1,"result":"%s"}\\n' "$1"; }
echo '{"type":"system","subtype":"init","session_id":"s"}'
${script}
`;
  const engines = { scripted: { kind: "agent", platform: "claude", bin: box.path("agent") } };
  box.write({ agent, "pawl.yaml": JSON.stringify({ engines, defaults: { engine: "scripted" } }) });
}

export const PASS = JSON.stringify({ complete: true });
export const reject = (feedback: string) => JSON.stringify({ complete: false, feedback });

/** Each step's status, by its id. */
export function statuses(run: any): Record<string, string> {
  return Object.fromEntries(run.steps.map(({ id, status }: any) => [id, status]));
}

/** A run and its descendants. */
export function treeOf(run: any): any[] {
  return [run, ...run.steps.flatMap(({ children = [] }: any) => children.flatMap(treeOf))];
}

/** Starts `w.md`, and returns once this many executions have begun. */
export async function startUntil(box: Sandbox, executions: number) {
  const running = box.start("run", "w.md", "--json");
  await until(() => box.lines("ran").length >= executions);
  return running;
}

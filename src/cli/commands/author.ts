import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, parse, relative, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { projectRoot } from "../../runs/index.ts";
import { type Context, EXIT, printResult, respond } from "../context.ts";
import { problemLines, warningLines } from "../render/errors.ts";
import { mermaid } from "../render/mermaid.ts";
import { paramLines, planLines } from "../render/plan.ts";
import { mark } from "../render/status.ts";
import { block, bold, count, dim, type Line, paint, shellWord, table } from "../text.ts";

const STARTER = `---
description: Greet each name, then print the greetings
params:
  names: { type: array, items: { type: string }, default: [world, pawl] }
steps:
  - id: greet
    map: { over: params.names }
    run: echo "Hello, $PAWL_ITEM"
  - id: report
    env: { GREETINGS: { from: steps.greet.output } }
    run: echo "$GREETINGS"
  # A step with no command is a prompt to your coding agent. Its instructions go
  # below the frontmatter, under the heading "## poem".
  # - id: poem
  #   inputs: [steps.greet.output]
---
`;

export async function create(
  context: Context,
  given: string | undefined,
  { from }: { from?: string },
): Promise<number> {
  const { app, cwd } = context;
  const name = given ?? (from && parse(from).name);
  if (name === undefined)
    throw new PawlError("USAGE", "Name the new workflow", { hint: "Or copy one with --from <workflow>." });
  const text = from === undefined ? STARTER : await app.workflowText(from);
  const isPath = name.endsWith(".md");
  if (!isPath && !/^\w[\w-]*(\/\w[\w-]*)*$/.test(name)) {
    throw new PawlError("USAGE", `${shellWord(name)} cannot name a workflow`, {
      hint: "Use letters, digits, - and _, or give a path that ends in .md.",
    });
  }
  if (!isPath && name.startsWith("tasks/")) {
    throw new PawlError("USAGE", `${name} names a task, and \`pawl new\` writes workflows`, {
      hint: `Write .pawl/${name}.yml with two lines: \`version: 4\` and \`run: <command>\`.`,
    });
  }
  const ref = name.startsWith("workflows/") ? name : `workflows/${name}`;
  const path = isPath ? resolve(cwd, name) : join(projectRoot(cwd), ".pawl", `${ref}.md`);
  const file = relative(cwd, path);
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, text, { flag: "wx" });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    throw new PawlError("FILE_EXISTS", `${file} already exists`, { hint: "Choose another name." });
  }
  // The copy is checked, because a relative path in the original may not resolve from the new location.
  const [checked] = from === undefined ? [] : await app.check([path]);
  context.err.print(checked?.errors.flatMap((problem) => problemLines(problem, "error")) ?? []);
  const next = `pawl run ${shellWord(file.startsWith("-") ? `./${file}` : file)}`;
  respond(context, { path, next }, () => [[`Wrote ${file}`], ["Run it with: ", bold(next)]]);
  return EXIT.ok;
}

export async function check(context: Context, paths: string[]): Promise<number> {
  const files = await context.app.check(paths.length > 0 ? paths : ["."]);
  const problems = files.flatMap(({ errors }) => errors);
  const bad = files.filter(({ errors }) => errors.length > 0);
  const message = `${count(problems.length, "error")} in ${count(bad.length, "file")}`;
  const error = bad.length > 0 ? { code: "WORKFLOW_INVALID", message, hint: problems[0]?.fix ?? null, problems } : null;
  respond(context, { ok: error === null, files, error }, () => [
    ...files.flatMap(({ file, errors, warnings }): Line[] => [
      ...errors.flatMap((problem) => problemLines(problem, "error")),
      ...warningLines(warnings),
      ...(errors.length === 0 ? [[mark("completed"), ` ${file}`]] : []),
    ]),
    ...(error ? [[mark("failed"), ` ${message}`]] : []),
  ]);
  return error ? EXIT.refused : EXIT.ok;
}

export async function plan(
  context: Context,
  target: string,
  options: { mermaid?: true; engine?: string },
): Promise<number> {
  const loaded = await context.app.load(target, { engine: options.engine, forShowing: true });
  context.err.print(warningLines(loaded.warnings));
  if (options.mermaid) printResult(context, mermaid(loaded.plan));
  else respond(context, loaded.plan, () => planLines(loaded.plan, loaded.hash));
  return EXIT.ok;
}

/** Returns the text that `pawl run <workflow> --help` adds to the command's help. */
export async function paramsHelp({ app }: Context, target: string): Promise<string> {
  const { plan } = await app.load(target, { forShowing: true });
  const params = paramLines(plan);
  const lines = [
    [],
    ...block(plan.description ? `${plan.name}: ${plan.description}` : plan.name),
    [],
    ...(params.length > 0 ? [["Params:"], ...params] : [["It takes no params."]]),
  ];
  return lines.map((line) => paint(line, false)).join("\n");
}

export async function doctor(context: Context): Promise<number> {
  const checks = await context.app.doctor();
  const rows = checks.flatMap(({ name, ok, absent, detail, hint }) => [
    [mark(absent ? "skipped" : ok ? "completed" : "failed"), name, detail],
    ...(hint ? [["", "", dim(hint)]] : []),
  ]);
  respond(context, checks, () => table(rows));
  return checks.every(({ ok }) => ok) ? EXIT.ok : EXIT.failed;
}

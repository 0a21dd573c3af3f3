import { formatDuration } from "../../base/duration.ts";
import { asText, isObject, type Json, type JsonObject } from "../../base/json.ts";
import type { Plan, Step } from "../../runs/index.ts";
import { block, bold, dim, hanging, type Line, shellWord, table } from "../text.ts";

type Work = Extract<Step, { kind: "unit" | "map" }>;
type Unit = Work["unit"];
type Command = Extract<Unit, { kind: "command" }>["command"];
type Choice = NonNullable<NonNullable<Work["gate"]>["judge"]>["engine"];

/** The names that `pawl run` keeps for itself. A param with such a name is given with `-p`. */
const OPTIONS = ["param", "params", "engine", "detach", "queue", "mock", "json", "help"];

function paramType({ type = "value", enum: choices }: JsonObject): string {
  return [choices ?? type]
    .flat()
    .map((name) => asText(name as Json))
    .join("|");
}

export function paramLines({ params }: Plan): Line[] {
  const rows = Object.entries(params).map(([name, { schema, required }]) => {
    const facts = isObject(schema) ? schema : {};
    const notes = [
      typeof facts.description === "string" && facts.description,
      required && "(required)",
      facts.default !== undefined && `(default: ${JSON.stringify(facts.default)})`,
    ];
    const flag = OPTIONS.includes(name) ? `-p ${name}=` : `--${name} `;
    return [`${flag}<${paramType(facts)}>`, notes.filter(Boolean).join(" ")];
  });
  return table(rows, "  ");
}

/** A shell string is shown as it was written, and not as the call of the shell that runs it. */
function commandText({ argv, script }: Command): string {
  const [shell, ...rest] = argv;
  const flags = rest.slice(0, -1).join(" ");
  if (!script && shell === "sh" && flags === "-e -c") return (rest.at(-1) as string).trim();
  if (!script && flags === "-e -o pipefail -c") return `(${shell}) ${rest.at(-1)?.trim()}`;
  return [...argv, ...(script ? [script.name] : [])].map(shellWord).join(" ");
}

function sandboxText({ network, read, write, env }: NonNullable<Command["sandbox"]>): string {
  const widened = Object.entries({ network, read, write, env }).filter(([, value]) => value !== undefined);
  return ["in the sandbox", ...widened.map(([key, value]) => `${key} ${[value].flat().join(" ")}`)].join(", ");
}

function permissionFacts(unit: Unit): string[] {
  const sandbox = unit.kind === "command" ? unit.command.sandbox : unit.kind === "prompt" ? unit.sandbox : undefined;
  if (sandbox || unit.kind !== "prompt") return sandbox ? [sandboxText(sandbox)] : [];
  const listed = [...unit.allow, ...(unit.tools ?? [])];
  return unit.isUnrestricted ? ["with full permissions"] : listed.length > 0 ? [`allowed ${listed.join(", ")}`] : [];
}

function engineText({ name, model }: Choice): string {
  return model ? `${name} (${model})` : name;
}

function unitFacts(unit: Unit): string[] {
  const facts = [];
  if (unit.kind === "command") facts.push(`run ${commandText(unit.command)}`);
  else if (unit.kind === "child") facts.push(unit.plan.group ? "group" : `uses ${unit.ref}`);
  else facts.push(`prompt ${[...new Set([unit.engine].flat().map(engineText))].join(", ")}`);
  if (unit.kind === "prompt" && unit.arguments) facts.push(`arguments from ${unit.arguments.from}`);
  if (unit.kind === "prompt" && unit.conversation) facts.push(`in the conversation of ${unit.conversation}`);
  const { timeoutMs } =
    unit.kind === "command" ? unit.command : unit.kind === "child" ? unit : ([unit.engine].flat()[0] ?? {});
  if (timeoutMs !== undefined) facts.push(`timeout ${formatDuration(timeoutMs)}`);
  if (unit.worktree) {
    const { setup, land } = unit.worktree;
    facts.push(`in a worktree${setup ? `, after ${commandText(setup)}` : ""}${land ? ", then landed" : ""}`);
  }
  facts.push(...permissionFacts(unit));
  if (unit.kind === "prompt" && unit.readonly) facts.push("read-only");
  if (unit.retry.max > 0) facts.push(`retry up to ${unit.retry.max}`);
  if (unit.onError === "continue") facts.push("continue on error");
  for (const { from } of unit.envSources ?? []) {
    facts.push(typeof from === "string" ? `env from ${from}` : `secrets in ${Object.keys(from).join(", ")}`);
  }
  return facts;
}

function workFacts(step: Work): string[] {
  const facts = unitFacts(step.unit);
  if (step.kind === "map") {
    const over = "from" in step.over ? step.over.from : JSON.stringify(step.over.value);
    facts.unshift(`map over ${over}, ${step.concurrency} at a time, then ${step.reducer.kind}`);
    if (step.graph?.needs) facts.push(`each item waits for the ids under its "${step.graph.needs}"`);
    if (step.queue) facts.push(`on the workers of queue ${step.queue}`);
  } else if (step.repeat)
    facts.push(
      `repeat up to ${step.repeat.max} times, until ${"output" in step.repeat.until ? `its ${step.repeat.until.output} is true` : commandText(step.repeat.until)}`,
    );
  if (step.gate) {
    const { run, judge, human, each, maxLoops } = step.gate;
    const checks = [
      run && `${commandText(run)}${run.sandbox ? ` (${sandboxText(run.sandbox)})` : ""}`,
      judge && `judged by ${engineText(judge.engine)}`,
      human && "approved by a person",
    ].filter(Boolean);
    const tries = maxLoops === 1 ? "1 try" : `${maxLoops} tries`;
    facts.push(`gate${each ? " on each item" : ""}, ${tries}: ${checks.join(", then ") || "its schema"}`);
    if (step.gate.escalate) facts.push(`later tries by ${engineText(step.gate.escalate)}`);
  }
  if (step.cleanup) facts.push(`cleanup ${commandText(step.cleanup)}`);
  return facts;
}

/** Describes what a step does, as one fact for each line, with the main fact first. */
function stepFacts(step: Step): string[] {
  switch (step.kind) {
    case "sleep":
      return [`wait ${formatDuration(step.ms)}`];
    case "signal":
      return [`wait for signal ${step.signal}${step.timeoutMs ? `, up to ${formatDuration(step.timeoutMs)}` : ""}`];
    case "ask":
      return [`ask ${"from" in step.question ? step.question.from : JSON.stringify(step.question.value)}`];
    case "route":
      return [`route on ${step.input}`, ...branches(step).map(({ match, step }) => `${match} → ${step ?? "end"}`)];
    default:
      return workFacts(step);
  }
}

function conditionText({ input, among, isNegated }: NonNullable<Step["condition"]>): string {
  return among ? `${input} is ${isNegated ? "not " : ""}${among.map(asText).join(" or ")}` : input;
}

export function branches(route: Extract<Step, { kind: "route" }>): { match: string; step: string | null }[] {
  return [...route.when, ...(route.default === undefined ? [] : [{ match: "(default)", step: route.default }])];
}

export function childOf(step: Step): Plan | undefined {
  return "unit" in step && step.unit.kind === "child" ? step.unit.plan : undefined;
}

function stepLines({ steps }: Plan, margin: string): Line[] {
  const width = Math.max(...steps.map(({ id }) => id.length)) + 2;
  const under = margin + " ".repeat(width);
  return steps.flatMap((step) => {
    const [main = "", ...facts] = stepFacts(step);
    if (step.description) facts.push(step.description);
    if (step.condition) facts.push(`when ${conditionText(step.condition)}`);
    if (step.if) facts.push(`runs last, ${step.if === "always" ? "always" : "if the run failed"}`);
    if (step.after) facts.push(step.after.length > 0 ? `after ${step.after.join(", ")}` : "starts at once");
    if (step.inputs.length > 0) facts.push(`reads ${step.inputs.join(", ")}`);
    const child = childOf(step);
    return [
      ...hanging([margin, bold(step.id.padEnd(width))], main, `${under}    `),
      ...facts.flatMap((fact) => hanging([under], fact, `${under}    `)),
      ...(child ? stepLines(child, `${under}  `) : []),
    ];
  });
}

function scheduleLine({ cron, timezone, enabled }: NonNullable<Plan["schedules"]>[number]): Line {
  return [`  ${cron}`, timezone ? ` in ${timezone}` : "", enabled ? "" : dim(" (disabled)")];
}

export function planLines(plan: Plan, hash: string): Line[] {
  const section = (title: string, lines: Line[]): Line[] => (lines.length > 0 ? [[], [title], ...lines] : []);
  const { maxUnits, maxTokens, maxCostUsd } = plan.budget;
  const budget = Object.entries({ units: maxUnits, tokens: maxTokens, USD: maxCostUsd }).filter(
    ([, limit]) => limit !== undefined,
  );
  return [
    [bold(plan.name), dim(` · plan ${hash.slice(0, 12)}`)],
    ...(plan.description ? block(plan.description) : []),
    ...section("Params:", paramLines(plan)),
    ...section(
      "Budget:",
      budget.map(([what, limit]) => [`  ${limit} ${what}`]),
    ),
    ...section("Schedules:", (plan.schedules ?? []).map(scheduleLine)),
    ...section(
      "Trigger:",
      plan.trigger
        ? [[`  every ${formatDuration(plan.trigger.everyMs)}: ${commandText({ argv: plan.trigger.poll })}`]]
        : [],
    ),
    ...section("Working folder:", plan.workingDirectory ? [[`  ${plan.workingDirectory}`]] : []),
    ...section("Steps:", stepLines(plan, "  ")),
    ...section(
      "Outputs:",
      table(
        Object.entries(plan.outputs ?? {}).map(([name, { from }]) => [name, from]),
        "  ",
      ),
    ),
  ];
}

// There is no tool to approve, signal or trust, because only a person may do those.
import type { McpServer } from "@modelcontextprotocol/server";
import * as v from "valibot";
import { PawlError } from "../base/errors.ts";
import { asText, type Json, type JsonObject } from "../base/json.ts";
import { type App, briefsIn, type Report, type RunView } from "../runs/index.ts";
import { abridge } from "./abridge.ts";
import { addTool, described, READ_ONLY } from "./tool.ts";

/** Starts a process that drives a run and outlives this one. It resolves once that has taken the run. */
export type Detach = (id: string) => Promise<void>;

/** The output's length is limited because a tool's answer goes into a model's context. */
const LONGEST_OUTPUT = 20_000;
/** JSON spends at most six bytes on a character, and two on a string's quotes. */
const LARGEST_LOADED_BYTES = 6 * LONGEST_OUTPUT + 2;
const MOST_BRIEFS = 8;

const run = described(v.string(), "A run's id, or a unique prefix of it");
const latest = v.optional(described(run, "A run's id. By default, this project's latest"));
const seconds = v.pipe(v.number(), v.minValue(0), v.maxValue(50));
// Clients commonly give up on a call after a minute.
const wait = (usual: number): v.OptionalSchema<v.GenericSchema<number>, number> =>
  v.optional(described(seconds, "Seconds to wait for the run to end or to need you. It goes on either way"), usual);

/**
 * Adds a timeout to a signal. It avoids `AbortSignal.timeout`, which inside `any` can be garbage-collected before it
 * fires.
 */
function withTimeout(limit: number, signal: AbortSignal): AbortSignal {
  const timeUp = new AbortController();
  setTimeout(() => timeUp.abort(), limit * 1000).unref();
  return AbortSignal.any([signal, timeUp.signal]);
}

/**
 * Returns the run with its own output, but not those of its steps. An output that is too long is left out, and never
 * cut.
 */
async function withOutput(app: App, whole: RunView): Promise<RunView & { outputLeftOut?: string }> {
  const { id } = whole;
  const view = abridge(whole);
  if (view.status !== "completed") return view;
  if ((await app.outputBytes(id)) <= LARGEST_LOADED_BYTES) {
    const output: Json = JSON.parse(await app.outputText(id));
    if (asText(output).length <= LONGEST_OUTPUT) return { ...view, output };
  }
  return { ...view, outputLeftOut: `It is too long to give here. Read it with: pawl output ${id}` };
}

async function withBriefs(app: App, id: string, unit?: string): Promise<unknown[]> {
  const view = await app.view(id, { outputs: false });
  const names =
    unit === undefined
      ? briefsIn(view)
          .slice(0, MOST_BRIEFS)
          .map((each) => each.unit)
      : [unit];
  return [
    {
      ...(await withOutput(app, view)),
      units: (await Promise.all(names.map((name) => app.briefs(view, name)))).flat(),
    },
  ];
}

function continuesUnaided({ status, next }: RunView): boolean {
  return status === "running" || status === "pending" || (status === "waiting" && !next);
}

function reportOf({ result, failure }: { result?: unknown; failure?: string | undefined }): Report {
  if (result === undefined && failure !== undefined) return { failure };
  if (result !== undefined && failure === undefined) return { value: result as Json };
  throw new PawlError("USAGE", "Give either result or failure");
}

export function addRunTools(server: McpServer, app: App, detach: Detach): void {
  const advanced = async (id: string, signal: AbortSignal): Promise<unknown[]> => {
    await app.advance(id, { detach, signal });
    return withBriefs(app, id);
  };

  addTool(server, "start", {
    description:
      "Start a new run of a workflow or a task. It executes the workflow's commands and agents in the background. " +
      "If the answer has units, do each and report it. Leave a question to the user, who answers in a terminal.",
    annotations: { destructiveHint: true },
    input: {
      workflow: described(v.string(), "A ref that search gave, or the path of a file"),
      params: v.optional(v.record(v.string(), v.unknown())),
      engine: v.optional(described(v.string(), "For prompts that name none. With driver, you do them yourself")),
      wait: wait(10),
    },
    async call({ workflow, params, engine, wait }, signal) {
      const id = await app.start(await app.load(workflow, { engine }), { file: params as JsonObject, flags: [] });
      await detach(id);
      return advanced(id, withTimeout(wait, signal));
    },
  });

  addTool(server, "status", {
    description:
      "How a run stands: its steps, its error, its output once it has completed, and the command that continues it.",
    annotations: READ_ONLY,
    input: { run: latest, wait: wait(0) },
    async call(input, signal) {
      const watch = app.watch(await app.find(input.run));
      const timeout = withTimeout(input.wait, signal);
      const needsCaller = (now: RunView): boolean =>
        !continuesUnaided(now) || briefsIn(now).length > 0 || input.wait === 0;
      return [await withOutput(app, await watch.until(needsCaller, { signal: timeout }))];
    },
  });

  addTool(server, "brief", {
    description: `The units of a run that are ready for you to do, up to ${MOST_BRIEFS}: each with its prompt, its folder and the schema of its result.`,
    annotations: READ_ONLY,
    input: { run: latest, unit: v.optional(described(v.string(), "Only this one")) },
    call: async (input) => withBriefs(app, await app.find(input.run), input.unit),
  });

  addTool(server, "report", {
    description:
      "Hand in the result of a unit from brief, or why you could not do it. The run goes on, and the answer has the next units.",
    annotations: { destructiveHint: true, idempotentHint: true },
    input: {
      run,
      unit: v.string(),
      result: v.optional(described(v.unknown(), "Text, or a value that fits the unit's schema")),
      failure: v.optional(described(v.string(), "In place of result: why the unit cannot be done")),
      wait: wait(10),
    },
    async call(input, signal) {
      const { root } = await app.report(await app.find(input.run), input.unit, reportOf(input));
      return advanced(root, withTimeout(input.wait, signal));
    },
  });

  addTool(server, "cancel", {
    description: "Stop a run and all of its processes. What it has finished is kept.",
    annotations: { destructiveHint: true, idempotentHint: true, openWorldHint: false },
    input: { run },
    async call(input) {
      const id = await app.find(input.run);
      await app.cancel(id);
      return [await withOutput(app, await app.view(id, { outputs: false }))];
    },
  });
}

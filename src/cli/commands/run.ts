import { setImmediate as nextTurn } from "node:timers/promises";
import { except, PawlError } from "../../base/errors.ts";
import { isObject, type Json, type JsonObject, parseExact } from "../../base/json.ts";
import type { RunView } from "../../runs/index.ts";
import { confirm } from "../confirm.ts";
import { type Context, canAsk, EXIT, printJson, printOutput, printResult, respond } from "../context.ts";
import { detach } from "../detach.ts";
import { driveWithProgress } from "../foreground.ts";
import { catchInterrupts } from "../interrupts.ts";
import { outcomeLines } from "../outcome.ts";
import { paramFlags } from "../params.ts";
import { warningLines } from "../render/errors.ts";
import { dryRunLines } from "../render/progress-entry.ts";
import { nextLines, statusLines, unservedLines } from "../render/run.ts";
import { reportWaits, restoredLines } from "../restored.ts";
import { bold, dim, table, toned } from "../text.ts";
import { withTrustPrompt } from "../trust.ts";

interface Detach {
  detach?: true;
  /** Whether to wait for another process that holds the run, and not fail. */
  joins?: boolean;
}

interface RunOptions extends Detach {
  param?: string[];
  params?: string;
  engine?: string;
  dryRun?: true;
  mock?: string;
  queue?: string;
  onBranch?: string;
  startPoint?: string;
  shareFolder?: true;
  idempotencyKey?: string;
}

/** A workflow's param with one of these names takes precedence over the option, so that older workflows still work. */
const SHADOWED_BY_PARAMS = {
  onBranch: "on-branch",
  startPoint: "start-point",
  shareFolder: "share-folder",
  idempotencyKey: "idempotency-key",
} as const;

export async function run(
  context: Context,
  target: string | undefined,
  words: string[],
  options: RunOptions,
): Promise<number> {
  const { app, err } = context;
  if (target === undefined || target.startsWith("-")) {
    throw new PawlError("USAGE", "Name the workflow first, and then its params", { hint: "See: pawl run --help" });
  }
  const flags = paramFlags(words, options.param ?? []);
  if (options.queue === undefined) await warm(context, options);
  const loaded = await withTrustPrompt(context, () =>
    app.load(target, { engine: options.engine, forShowing: options.dryRun }),
  );
  err.print(warningLines(loaded.warnings));
  const params = { file: await readMapping(context, "--params", options.params), flags };
  const { queue, onBranch, startPoint, shareFolder, idempotencyKey } = options;
  const where = { queue, onBranch, startPoint, shareFolder, idempotencyKey };
  for (const [key, name] of Object.entries(SHADOWED_BY_PARAMS) as [keyof typeof SHADOWED_BY_PARAMS, string][]) {
    const value = where[key];
    if (value === undefined || !Object.hasOwn(loaded.plan.params, name.replace("-", "_"))) continue;
    flags.push({ name, value });
    where[key] = undefined;
  }
  const mocks = await readMapping(context, "--mock", options.mock);
  if (!options.dryRun) {
    if (mocks)
      err.print([[toned("yellow", `Mocked, and not run: ${Object.keys(mocks).join(", ")}. All else really runs.`)]]);
    const key = where.idempotencyKey;
    const first = key === undefined ? undefined : await app.startedWith(loaded, key);
    if (first !== undefined) err.print([[`This key has already started run ${first}, which keeps its own params.`]]);
    return continueRun(context, first ?? (await app.start(loaded, params, { ...where, mocks })), {
      ...options,
      joins: key !== undefined,
    });
  }

  const dryRun = await app.dryRun(loaded, params, { mock: mocks });
  err.print([
    [bold(dryRun.run.workflow), dim(" · dry run: nothing is started or stored")],
    ...dryRun.progress.flatMap(dryRunLines),
    ...statusLines({ ...dryRun.run, next: null }),
  ]);
  if (context.json) printJson(context, dryRun.run);
  else if (dryRun.run.output !== null) printResult(context, dryRun.run.output);
  return exitCode(dryRun.run);
}

export async function resume(
  context: Context,
  prefix: string | undefined,
  options: Detach & {
    maxUnits?: number;
    maxTokens?: number;
    maxCostUsd?: number;
    engine?: string;
    keepFiles?: true;
    message?: string;
    allow?: string[];
  },
): Promise<number> {
  const { app } = context;
  await warm(context, options);
  const id = await app.find(prefix);
  if (options.allow) await app.allow(id, options.allow, options.message);
  const { maxUnits, maxTokens, maxCostUsd, keepFiles, engine } = options;
  const notices = await app.reopen(
    id,
    { maxUnits, maxTokens, maxCostUsd },
    { keepFiles, engine, hint: options.message },
  );
  context.err.print(notices.map((notice) => [notice]));
  return continueRun(context, id, options);
}

const ACTION_TONES = { reuse: "green", partly: "yellow", run: "cyan" } as const;

export async function rerun(
  context: Context,
  prefix: string | undefined,
  options: Detach & {
    from?: string;
    engine?: string;
    onBranch?: string;
    keepFiles?: true;
    shareFolder?: true;
    yes?: true;
    dryRun?: true;
  },
): Promise<number> {
  const { app, err } = context;
  await warm(context, options);
  const id = await app.find(prefix);
  const { from, engine, onBranch, keepFiles, shareFolder } = options;
  const how = { from, engine, onBranch, keepFiles, shareFolder, ...reportWaits(context) };
  const { loaded, notices, restored, steps, start } = await withTrustPrompt(context, () => app.planRerun(id, how));
  err.print([
    ...warningLines(loaded.warnings),
    ...notices.map((notice) => [notice]),
    ...restoredLines(restored, options.dryRun ? "It would put back" : "Putting back"),
  ]);
  if (!options.dryRun) {
    const writes = restored.files.length > 0;
    if (writes && !options.yes && canAsk(context) && !(await confirm(context, "Go on?"))) {
      err.print([["Nothing was changed."]]);
      return EXIT.failed;
    }
    const started = await start();
    if (writes) err.print([["Undo that with: ", bold(`pawl rewind ${started} --undo`)]]);
    return continueRun(context, started, options);
  }
  const listed = await steps();
  respond(context, listed, () =>
    table(listed.map(({ path, action, why }) => [toned(ACTION_TONES[action], action), path.join("/"), dim(why)])),
  );
  return EXIT.ok;
}

export async function signal(
  context: Context,
  prefix: string,
  name: string,
  payload: string | undefined,
  options: Detach,
): Promise<number> {
  const { app } = context;
  const data = parsePayload(payload ?? "null");
  const { root, drive, redacted } = await app.signal(await app.find(prefix), name, data);
  context.err.print([[`Sent ${name} to ${root}.`]]);
  if (redacted) context.err.print([["A secret in it was replaced by [redacted]."]]);
  const code = drive ? await continueUnlessTaken(context, root, options) : undefined;
  if (code !== undefined) return code;
  const view = await app.view(root, { outputs: context.json });
  context.err.print(["canceled", "pending"].includes(view.status) ? nextLines(view) : unservedLines(view.unserved));
  if (context.json) printJson(context, view);
  return EXIT.ok;
}

export async function cancel(context: Context, prefix: string): Promise<number> {
  const id = await context.app.find(prefix);
  const teardownId = await context.app.cancel(id);
  const teardown = teardownId === undefined ? undefined : await context.app.view(teardownId, { outputs: false });
  const view = await context.app.view(id, { outputs: context.json });
  const otherwise = ["completed", "failed"].includes(view.status)
    ? `had already ${view.status}`
    : "was canceled, and another command has resumed it";
  respond(context, { ...view, teardown }, () => [
    [view.status === "canceled" ? `Canceled ${id}.` : `${id} ${otherwise}.`],
  ]);
  if (!teardown) return EXIT.ok;
  const outcome = teardown.status === "completed" ? "have run" : "have not all succeeded";
  context.err.print([[`Its \`if: always\` steps and cleanups ${outcome}, as run ${teardown.id}.`]]);
  if (teardown.status !== "completed") context.err.print(statusLines(teardown));
  return exitCode(teardown);
}

/** Drives a run with nobody watching. */
export async function drive({ app }: Context, id: string): Promise<number> {
  app.warm();
  await app.drive(id, { signal: catchInterrupts().signal, attended: false });
  return EXIT.ok;
}

/** Starts the supervisor before anything more is loaded, since its boot is the longest part of a short run. */
async function warm({ app }: Context, { detach, dryRun }: Detach & { dryRun?: true }): Promise<void> {
  if (detach || dryRun) return;
  app.warm();
  await nextTurn();
}

/** Drives a stored run, here or in the background, and reports on it. */
async function continueRun(context: Context, id: string, options: Detach): Promise<number> {
  let queue: string | undefined;
  try {
    queue = await context.app.queueOf(id);
    return await (options.detach ? inBackground(context, id, queue, options) : inForeground(context, id, options));
  } catch (error) {
    if (!(error instanceof PawlError) || error.code !== "STORE_FAILED") throw error;
    // The hint is written here, since the database cannot be asked for it and repeating this command might start a
    // second run.
    const next = queue === undefined ? `continue with: pawl resume ${id}` : `follow it with: pawl logs -f ${id}`;
    throw new PawlError(error.code, error.message, { hint: `${error.hint}\nThen ${next}`, cause: error });
  }
}

/**
 * Continues a run after an answer has been stored. If another process takes the run first, that one finds the answer.
 */
export function continueUnlessTaken(context: Context, id: string, options: Detach): Promise<number | undefined> {
  return continueRun(context, id, options).catch(except("RUN_HELD"));
}

async function inBackground(
  context: Context,
  id: string,
  queue: string | undefined,
  { joins }: Detach,
): Promise<number> {
  const { app, err } = context;
  const isDrivenOrEnded = async (): Promise<boolean> =>
    joins === true && ["running", ...ENDED].includes((await app.view(id, { outputs: false })).status);
  if (queue === undefined && !(await isDrivenOrEnded())) {
    await detach(app, id).catch(async (error) => {
      if (!(await isDrivenOrEnded())) throw error;
    });
  }
  const view = await app.view(id, { outputs: context.json });
  respond(context, view, () => [[id]]);
  const done = queue === undefined ? "Detached" : "Queued";
  err.print([[dim(`${done}. Follow it with: `), `pawl logs ${id} -f`], ...unservedLines(view.unserved)]);
  return EXIT.ok;
}

const ENDED: RunView["status"][] = ["completed", "failed", "blocked", "canceled"];

async function inForeground(context: Context, id: string, { joins }: Detach): Promise<number> {
  const { app, err } = context;
  const interrupts = catchInterrupts();
  const watch = app.watch(id);
  const elapsedMs = await driveWithProgress(context, id, watch, interrupts.signal, joins).finally(interrupts.release);

  const view = context.json ? await app.view(id, { outputs: true }) : (await watch.refresh()).run;
  err.print(await outcomeLines(app, view, elapsedMs));
  if (interrupts.signal.aborted && view.queue !== undefined && !ENDED.includes(view.status)) {
    err.print([
      [
        `The run stays on its queue and goes on. Follow it with \`pawl logs -f ${id}\`, or stop it with \`pawl cancel ${id}\`.`,
      ],
    ]);
  }
  context.out.repeat = context.json ? `pawl status ${id} --json` : `pawl output ${id}`;
  if (context.json) printJson(context, view);
  else if (view.status === "completed") await printOutput(context, id);
  return view.status === "completed" ? EXIT.ok : (interrupts.exitCode() ?? exitCode(view));
}

export function exitCode({ status }: RunView): number {
  if (status === "completed") return EXIT.ok;
  return status === "blocked" || status === "waiting" ? EXIT.blocked : EXIT.failed;
}

async function readMapping(
  { app }: Context,
  option: "--params" | "--mock",
  path?: string,
): Promise<JsonObject | undefined> {
  if (path === undefined) return undefined;
  const data = await app.readData(path, option === "--mock" ? "MOCK_INVALID" : "PARAMS_INVALID");
  if (isObject(data)) return data as JsonObject;
  throw new PawlError("USAGE", `The ${option} file ${path} must hold a mapping of names to values`, {
    hint: 'Write it as { "name": "value" }.',
  });
}

function parsePayload(text: string): Json {
  try {
    return parseExact(text);
  } catch (error) {
    if (error instanceof RangeError) throw new PawlError("USAGE", `In the signal's payload, ${error.message}`);
    // The message does not quote the payload, since that may be a secret.
    throw new PawlError("USAGE", "The signal's payload is not JSON", {
      hint: `Strings and keys need double quotes inside the shell's own, as in '"yes"' or '{"ok": true}'.`,
    });
  }
}

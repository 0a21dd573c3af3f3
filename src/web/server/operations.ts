// This module names every operation that the page may call. The page takes its types from here.
import * as v from "valibot";
import type { CommandOption } from "../../base/command-option.ts";
import { messageOf, PawlError } from "../../base/errors.ts";
import { fingerprint, type Json, parseExact } from "../../base/json.ts";
import type { App, Dashboard, LandingView, Rerun, RerunStep } from "../../runs/index.ts";
import { signalsIn } from "../../runs/index.ts";
import { RUN_STATUSES } from "../../views/statuses.ts";

export interface Services {
  app: App;
  dashboard: Dashboard;
  /** The project whose library is shown. */
  project: string;
  /** The option to add to the commands that the page suggests. */
  commandOption: CommandOption | undefined;
  /** Starts a process that drives a run and outlives this one. It resolves once that has taken the run. */
  detach(id: string): Promise<void>;
  /** Aborts when the dashboard ends. */
  closing: AbortSignal;
}

interface RerunPreview {
  steps: RerunStep[];
  /** The files that the rerun will put back. */
  files: string[];
  /** The ids of the steps in the workflow's current source. */
  choices: string[];
  digest: string;
}

type Operation<Input, Output> = (services: Services, input: Input, signal: AbortSignal) => Output;

/** Makes an operation that validates its input first. */
function withInput<Entries extends v.ObjectEntries, Output>(
  entries: Entries,
  operation: Operation<v.InferOutput<v.StrictObjectSchema<Entries, undefined>>, Output>,
): Operation<v.InferInput<v.StrictObjectSchema<Entries, undefined>>, Output> {
  return (services, input, signal) => {
    const { success, output, issues } = v.safeParse(v.strictObject(entries), input);
    if (success) return operation(services, output, signal);
    throw new PawlError("USAGE", `${v.getDotPath(issues[0]) ?? "The request"}: ${issues[0].message}`);
  };
}

const name = v.pipe(v.string(), v.nonEmpty(), v.excludes("\0"));
const limit = v.optional(v.pipe(v.number(), v.gtValue(0)));
const wholeLimit = v.optional(v.pipe(v.number(), v.safeInteger(), v.gtValue(0)));
const run = name;
const nonNegative = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const runQuery = {
  status: v.optional(v.picklist(RUN_STATUSES)),
  workflow: v.optional(name),
  project: v.optional(name),
  since: v.optional(nonNegative),
  until: v.optional(nonNegative),
  before: v.optional(v.pipe(v.string(), v.regex(/^\d{1,15}\.\w+$/))),
};
/** This must stay below the number of runs whose models are cached. */
const MOST_FOLLOWED = 64;

/** Starts a process that drives the run, unless it is on a queue and so has workers. */
async function continueRun({ app, detach }: Services, id: string): Promise<void> {
  if ((await app.queueOf(id)) === undefined) await detach(id);
}

function payloadOf(text: string): Json {
  try {
    return parseExact(text.trim() || "null");
  } catch (error) {
    // A syntax error quotes the text, which may be a secret.
    const why = error instanceof RangeError ? `: ${messageOf(error)}` : "";
    throw new PawlError("USAGE", `The signal's payload is not JSON that can be sent${why}`, {
      hint: 'Strings and keys need double quotes, as in "yes" or {"ok": true}.',
    });
  }
}

async function previewOf({ loaded, steps, restored: { files } }: Rerun): Promise<RerunPreview> {
  const shown = { steps: await steps(), files, choices: loaded.plan.steps.map(({ id }) => id) };
  return { ...shown, digest: fingerprint([loaded.hash, shown as unknown as Json]) };
}

export const CALLS = {
  isReachable: withInput({}, ({ dashboard }) => dashboard.isReachable()),
  runs: withInput(runQuery, ({ dashboard }, query) => dashboard.runs(query)),
  count: withInput(runQuery, ({ dashboard }, query) => dashboard.count(query)),
  facets: withInput({}, ({ dashboard }) => dashboard.facets()),
  attention: withInput({}, ({ dashboard }) => dashboard.attention()),
  find: withInput({ run }, ({ app }, input) => app.find(input.run)),
  output: withInput({ run }, ({ dashboard }, input) => dashboard.output(input.run)),
  timeline: withInput({ run }, ({ dashboard }, input) => dashboard.timeline(input.run)),
  unit: withInput({ run, unit: name }, ({ dashboard }, input) => dashboard.unit(input.run, input.unit)),
  diff: withInput({ run, unit: name, try: v.optional(name) }, ({ dashboard }, input) =>
    dashboard.diff(input.run, input.unit, input.try),
  ),
  allSteps: withInput({ run }, ({ dashboard }, input) => dashboard.allSteps(input.run)),
  failures: withInput({ run, step: name, limit: nonNegative }, ({ dashboard }, input) =>
    dashboard.failures(input.run, input.step, input.limit),
  ),
  trail: withInput({ run }, ({ dashboard }, input) => dashboard.trail(input.run)),
  more: withInput({ id: name, from: nonNegative, to: nonNegative }, ({ dashboard }, rest) =>
    dashboard.excerpts.more(rest),
  ),
  questions: withInput({ run }, ({ dashboard }, input) => dashboard.questions(input.run)),
  questionFate: withInput({ run, name }, ({ dashboard }, input) => dashboard.questionFate(input.run, input.name)),
  work: withInput({ run }, ({ dashboard }, input) => dashboard.work(input.run)),
  workingAgent: withInput({ run, unit: name }, ({ dashboard }, input) => dashboard.workingAgent(input.run, input.unit)),
  artifacts: withInput({ run }, ({ app }, input) => app.artifacts(input.run)),
  artifact: withInput({ run, name }, ({ dashboard }, input) => dashboard.artifact(input.run, input.name)),
  question: withInput({ run, name }, ({ dashboard }, input) => dashboard.question(input.run, input.name)),

  answer: withInput({ run, name, approved: v.boolean(), reason: v.optional(v.string()) }, async (services, input) => {
    const { approved, reason } = input;
    const { root, drive } = await services.app.answer(input.run, input.name, { approved, reason });
    if (drive) await services.detach(root);
  }),
  reply: withInput({ run, name, text: v.string() }, async (services, input) => {
    const { root, drive, redacted } = await services.app.reply(input.run, input.name, input.text);
    if (drive) await services.detach(root);
    return { redacted };
  }),
  tell: withInput({ run, unit: name, text: v.string() }, ({ app }, input) =>
    app.tell(input.run, input.unit, input.text),
  ),
  /** `isAwaited` says that the person saw the run wait for it. Otherwise the run keeps the signal until it asks. */
  signal: withInput({ run, name, payload: v.string(), isAwaited: v.optional(v.boolean()) }, async (services, input) => {
    if (input.isAwaited && !signalsIn(await services.app.view(input.run, { outputs: false })).includes(input.name))
      throw new PawlError(
        "SIGNAL_UNKNOWN",
        `The run no longer waits for the signal "${input.name}", so nothing was sent`,
      );
    const { root, drive } = await services.app.signal(input.run, input.name, payloadOf(input.payload));
    if (drive) await services.detach(root);
  }),
  /** Returns the run's status, which is not `canceled` if the run had already ended. */
  cancel: withInput({ run }, async ({ app }, input) => {
    await app.cancel(input.run);
    return (await app.view(input.run, { outputs: false })).status;
  }),
  resume: withInput(
    { run, maxUnits: wholeLimit, maxTokens: wholeLimit, maxCostUsd: limit, keepFiles: v.optional(v.boolean()) },
    async (services, { run: id, keepFiles, ...budget }) => {
      const remarks = await services.app.reopen(id, budget, { keepFiles });
      await continueRun(services, id);
      return remarks;
    },
  ),
  rerunSteps: withInput({ run, from: v.optional(name) }, async ({ app }, { run: id, from }) =>
    previewOf(await app.planRerun(id, { from })),
  ),
  /** `shown` is the digest of the preview that the person saw. */
  rerun: withInput({ run, from: v.optional(name), shown: name }, async (services, { run: id, from, shown }) => {
    const rerun = await services.app.planRerun(id, { from });
    if ((await previewOf(rerun)).digest !== shown)
      throw new PawlError(
        "RERUN_CHANGED",
        "The workflow or its files have changed since this preview, so nothing was started",
      );
    const started = await rerun.start();
    await continueRun(services, started);
    return started;
  }),
  rewind: withInput({ run, step: v.optional(name), undo: v.optional(v.boolean()) }, ({ app }, { run: id, ...how }) =>
    app.rewind(id, how),
  ),
  /** `shown` has the digests of the accepted work that the person saw. */
  land: withInput(
    { run, unit: v.optional(name), shown: v.array(name), how: v.optional(v.picklist(["skip", "force"])) },
    async ({ app, dashboard, closing }, input) => {
      const due = (await dashboard.work(input.run, input.unit)).filter(({ status }) => status === "accepted");
      if (due.map(({ digest }) => digest).join() !== input.shown.join()) {
        throw new PawlError("WORK_CHANGED", "The accepted work has changed since it was shown, so nothing was landed", {
          hint: "Close this, and read the work as it is now.",
        });
      }
      const landings: LandingView[] = [];
      const options = { signal: closing, skip: input.how === "skip", force: input.how === "force" };
      for await (const landing of app.worktrees.land(input.run, input.unit, options)) landings.push(landing);
      return landings;
    },
  ),

  commandOption: withInput({}, async ({ commandOption }) => commandOption ?? null),
  project: withInput({}, async ({ project }) => project),
  search: withInput({ query: v.string() }, ({ app }, { query }) => app.search(query, { limit: 30 })),
  embeddings: withInput({}, ({ app }) => app.embeddings()),
  show: withInput({ ref: name }, ({ app }, { ref }) => app.show(ref)),
  browse: withInput({ type: v.optional(name), limit: nonNegative }, ({ app }, input) =>
    app.browse(input.type, input.limit),
  ),
  showFile: withInput({ ref: name, file: name }, async ({ app, dashboard }, { ref, file }) =>
    dashboard.excerpts.of(await app.showFile(ref, file)),
  ),
  proposals: withInput({}, ({ app }) => app.proposals(true)),
  proposal: withInput({ id: name }, async ({ app, dashboard }, { id }) => {
    const proposal = await app.proposalDiff(id);
    return { ...proposal, diff: dashboard.excerpts.of(proposal.diff) };
  }),
  decide: withInput({ id: name, decision: v.picklist(["accept", "reject", "revert"]) }, ({ app }, { id, decision }) =>
    app.decideProposal(id, decision),
  ),
};

export const STREAMS = {
  live: withInput(
    { runs: v.pipe(v.array(v.object({ run, cursor: v.optional(v.string()) })), v.maxLength(MOST_FOLLOWED)) },
    ({ dashboard }, { runs }, signal) => dashboard.live(new Map(runs.map((each) => [each.run, each.cursor])), signal),
  ),
  log: withInput({ run, unit: name }, ({ dashboard }, input, signal) => dashboard.log(input.run, input.unit, signal)),
};

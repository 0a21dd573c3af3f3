// All that the page may ask for, by name. The page takes its types from here.
import * as v from "valibot";
import type { App, Dashboard, LandingView } from "../../app/index.ts";
import { messageOf, PawlError } from "../../base/errors.ts";
import { type Json, parseExact } from "../../base/json.ts";
import { RUN_STATUSES } from "../../views/statuses.ts";

export interface Services {
  app: App;
  dashboard: Dashboard;
  /** The project whose library is shown. */
  project: string;
  /** Starts a process that drives a run and outlives this one. It resolves once that has taken the run. */
  detach(id: string): Promise<void>;
  /** Aborts when the dashboard ends. */
  closing: AbortSignal;
}

type Operation<Input, Output> = (services: Services, input: Input, signal: AbortSignal) => Output;

/** An operation that checks its input first. */
function takes<Entries extends v.ObjectEntries, Output>(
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
/** Fewer than the boards that are kept. */
const MOST_FOLLOWED = 64;

/** A run on a queue is left to its workers. */
async function carryOn({ app, detach }: Services, id: string): Promise<void> {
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

export const CALLS = {
  isReachable: takes({}, ({ dashboard }) => dashboard.isReachable()),
  runs: takes(
    {
      status: v.optional(v.picklist(RUN_STATUSES)),
      workflow: v.optional(name),
      project: v.optional(name),
      before: v.optional(v.pipe(v.string(), v.regex(/^\d{1,15}\.\w+$/))),
    },
    ({ dashboard }, query) => dashboard.runs(query),
  ),
  facets: takes({}, ({ dashboard }) => dashboard.facets()),
  attention: takes({}, ({ dashboard }) => dashboard.attention()),
  find: takes({ run }, ({ app }, input) => app.find(input.run)),
  output: takes({ run }, ({ dashboard }, input) => dashboard.output(input.run)),
  timeline: takes({ run }, ({ dashboard }, input) => dashboard.timeline(input.run)),
  unit: takes({ run, unit: name }, ({ dashboard }, input) => dashboard.unit(input.run, input.unit)),
  diff: takes({ run, unit: name }, ({ dashboard }, input) => dashboard.diff(input.run, input.unit)),
  work: takes({ run }, ({ dashboard }, input) => dashboard.work(input.run)),
  question: takes({ run, name }, ({ dashboard }, input) => dashboard.question(input.run, input.name)),

  answer: takes({ run, name, approved: v.boolean(), reason: v.optional(v.string()) }, async (services, input) => {
    const { approved, reason } = input;
    const { root, drive } = await services.app.answer(input.run, input.name, { approved, reason });
    if (drive) await services.detach(root);
  }),
  signal: takes({ run, name, payload: v.string() }, async (services, input) => {
    const { root, drive } = await services.app.signal(input.run, input.name, payloadOf(input.payload));
    if (drive) await services.detach(root);
  }),
  cancel: takes({ run }, ({ app }, input) => app.cancel(input.run)),
  resume: takes({ run, maxUnits: wholeLimit, maxTokens: wholeLimit, maxCostUsd: limit }, async (services, input) => {
    const { run: id, ...budget } = input;
    await services.app.reopen(id, budget);
    await carryOn(services, id);
  }),
  rerunSteps: takes({ run, from: v.optional(name) }, async ({ app }, { run: id, from }) => {
    const { steps, restored } = await app.planRerun(id, { from });
    return { steps: await steps(), files: restored.files };
  }),
  rerun: takes({ run, from: v.optional(name) }, async (services, { run: id, from }) => {
    const started = await (await services.app.planRerun(id, { from })).start();
    await carryOn(services, started);
    return started;
  }),
  /** `shown` has the digests of the accepted work that the person saw. */
  land: takes({ run, unit: v.optional(name), shown: v.array(name) }, async ({ app, dashboard, closing }, input) => {
    const due = (await dashboard.work(input.run, input.unit)).filter(({ status }) => status === "accepted");
    if (due.map(({ digest }) => digest).join() !== input.shown.join()) {
      throw new PawlError("WORK_CHANGED", "The accepted work has changed since it was shown, so nothing was landed", {
        hint: "Go back, and read it as it is now.",
      });
    }
    const landings: LandingView[] = [];
    for await (const landing of app.worktrees.land(input.run, input.unit, { signal: closing })) landings.push(landing);
    return landings;
  }),

  project: takes({}, async ({ project }) => project),
  search: takes({ query: v.string() }, ({ app }, { query }) => app.search(query, { limit: 30 })),
  embeddings: takes({}, ({ app }) => app.embeddings()),
  show: takes({ ref: name }, ({ app }, { ref }) => app.show(ref)),
  proposals: takes({}, ({ app }) => app.proposals(true)),
  proposal: takes({ id: name }, ({ app }, { id }) => app.proposalDiff(id)),
  decide: takes({ id: name, decision: v.picklist(["accept", "reject", "revert"]) }, ({ app }, { id, decision }) =>
    app.decideProposal(id, decision),
  ),
};

export const STREAMS = {
  live: takes(
    { runs: v.pipe(v.array(v.object({ run, cursor: v.optional(v.string()) })), v.maxLength(MOST_FOLLOWED)) },
    ({ dashboard }, { runs }, signal) => dashboard.live(new Map(runs.map((each) => [each.run, each.cursor])), signal),
  ),
  log: takes({ run, unit: name }, ({ dashboard }, input, signal) => dashboard.log(input.run, input.unit, signal)),
};

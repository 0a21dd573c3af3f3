// A random plan, under the real interpreter.
import { type FlowInput, planAt } from "../../src/flow/input.ts";
import { interpreter } from "../../src/flow/interpret.ts";
import { parseName } from "../../src/flow/names.ts";
import { noFiles } from "../../src/workspace/no-files.ts";
import type { Run } from "./audit.ts";
import { Budgets, hasQueue } from "./budgets.ts";
import { type RandomPlan, randomPlan } from "./plans.ts";
import type { Random } from "./random.ts";
import { standIns } from "./units.ts";
import type { Play, Stage, Workload } from "./workload.ts";

export async function randomMarkdown(random: Random): Promise<Workload> {
  const made = await randomPlan(random);
  const { plan, hash, text, files, traits } = made;
  // No two seeds have the same params, so that what the interpreter remembers of one is of no use in the next.
  const params = { word: random.pick(["x", "y"]), items: ["x", "y", hash] };
  const input: FlowInput = { plan: hash, path: [], steps: plan.steps.map(({ id }) => id), params, folder: "/" };
  return {
    source: { files, traits },
    input,
    blobs: [text],
    isQueued: hasQueue(plan),
    mayBroadcast: false,
    play: (on) => play(made, on),
  };
}

/** A step starts again only after its cleanup, and none is left started. The operator's cancels start no teardown. */
function checkCleanups({ world }: Stage, { id, feed, status }: Run): void {
  if (status !== "completed" || feed.some(({ type }) => type === "run.canceled")) return;
  const started = new Set<string>();
  for (const { type, data } of feed) {
    const { step, role, pass } = (type === "step.completed" && data.meta?.unit) || {};
    if (role === "began" && started.has(step))
      world.fail("what starts is cleaned up", `${step} of ${id} started twice`);
    if (role === "began") started.add(step);
    if (role === "cleanup" && pass === undefined && started.delete(step)) world.count("cleanups");
  }
  if (started.size > 0) world.fail("what starts is cleaned up", `${[...started]} of ${id} was left`);
}

function play({ plan, traits }: RandomPlan, stage: Stage): Play {
  const budgets = new Budgets(stage, plan);
  const units = standIns(stage, traits, budgets.jobs, (request, spends) => spends && budgets.checkStart(request));
  stage.audit.watchers.push(({ id, feed, queue, parent }, { data }) => {
    if (!data.reopen?.length) return;
    const resumedAt = feed.findLastIndex(({ type }) => type === "run.resumed");
    const before = feed.slice(0, resumedAt + 1);
    const isStale = (step: string) => feed.findLastIndex(({ name }) => name === step) < resumedAt;
    // `if` steps see a stop to its end, and a failure that may pass stands.
    if (before.some(({ data }) => data.type === "handling")) return;
    // The run that handed out a queued item must hear of each of its failures.
    if (queue !== null && parent !== null) return;
    const missed = data.reopen.find((step) => isStale(step) && !traits[parseName(step)?.step ?? ""].isDoomed);
    if (missed) stage.world.fail("one resume is enough", `${id} stopped on ${missed} without trying it again`);
  });
  return {
    workflow(records) {
      let isRead = false;
      return interpreter({
        records,
        units: () => units,
        workspace: async ({ folder }) => noFiles(folder),
        digestEnv: () => undefined,
        resolveFolder: async (folder) => ({ folder, limits: { engines: new Map() } }),
        async plan(hash, run) {
          // A process reads a plan once, so its first replay is slower off the mark than its later ones.
          if (!isRead) await run.blob(hash);
          isRead = true;
          return plan;
        },
      });
    },
    signalsOf: ({ item, path, teardown }: FlowInput) =>
      item || teardown ? [] : planAt(plan, path).steps.flatMap((step) => (step.kind === "signal" ? step.signal : [])),
    payloadOf(signal) {
      const asked = parseName(signal.replace("answer ", ""));
      if (asked?.role === "reply") return { value: `An answer to ${asked.step}` };
      return asked?.role ? { approved: (asked.try ?? 1) > traits[asked.step].rejections, reason: "Again" } : signal;
    },
    stops: ["NON_ZERO_EXIT", "AUTH", "TIMEOUT", "GATE_REJECTED", "REPEAT_EXHAUSTED", "BUDGET_EXCEEDED"],
    mend: (failure) => failure?.details?.budget && budgets.raise(failure.details.budget as never),
    // The same units and checks succeeded. How often a handler runs depends on how often the run stopped.
    finish() {
      budgets.checkAllIsReported();
      for (const run of stage.audit.runs.values()) checkCleanups(stage, run);
      return [...stage.audit.runs.values()]
        .flatMap(({ lineage, feed }) =>
          feed
            .filter(({ type, data }) => type === "step.completed" && (data.hash ?? data.meta?.match))
            .filter(({ data }) => !traits[data.meta.unit.step].hasCleanup)
            .map(({ name }) => `${lineage}/${name}`),
        )
        .filter((name) => !/!|\/teardown/.test(name))
        .sort();
    },
  };
}

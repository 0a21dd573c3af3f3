// Holds a plan to its budgets, from a tally of the recorded attempts that is kept apart from the interpreter's ledger.
import { childPlan, type Raise } from "../../src/flow/input.ts";
import { parseName } from "../../src/flow/names.ts";
import type { Budget, Plan } from "../../src/plan/plan.ts";
import type { UnitRequest } from "../../src/process/unit.ts";
import { ATTEMPT_ENDS, type Run } from "./audit.ts";
import type { EventRow } from "./database.ts";
import { type Jobs, keyOf, SPEND } from "./units.ts";
import type { Stage } from "./workload.ts";

const KEYS = { units: "maxUnits", tokens: "maxTokens", costUsd: "maxCostUsd" } as const;

/** Attempts that end so were stopped from outside, and are no units. */
const UNCOUNTED = ["LLM_RATE_LIMIT", "AUTH", "UNAVAILABLE", "BUDGET_EXCEEDED"];

interface Account {
  path: string;
  plan: Plan;
  used: Record<keyof typeof KEYS, number>;
}

export class Budgets {
  readonly jobs: Jobs = new Map();
  readonly #stage: Stage;
  /** The usage of each attempt, by the key of its jobs. */
  readonly #recorded = new Map<string, Record<string, number>>();
  readonly #raised = new Map<string, Budget>();
  /** By run. */
  readonly #accounts = new Map<string, Account>();

  constructor(stage: Stage, root: Plan) {
    this.#stage = stage;
    stage.audit.watchers.push((run, event) => {
      if (event.type === "run.created" && run.parent === null) this.#open(run.id, "", root);
      if (event.data.child && !this.#accounts.has(event.data.child)) this.#openChild(run, event);
      if (ATTEMPT_ENDS.test(event.type) && event.data.attempt && !run.steps.get(event.name)?.child)
        this.#add(run, event);
    });
  }

  /** Grants a little more of what is spent. */
  raise({ path, kind, used }: { path: string[]; kind: keyof typeof KEYS; used: number }): Raise {
    const key = path.map((step) => `/${step}`).join("");
    const more = this.#stage.world.random.int(2, 6) * (kind === "units" ? 1 : SPEND[kind]);
    const before = Math.max(used, this.#raised.get(key)?.[KEYS[kind]] ?? 0);
    // It must grow faster than the handlers, which run at each stop, can spend it.
    const limit = { [KEYS[kind]]: before + Math.floor(before / 2) + more };
    this.#raised.set(key, limit);
    this.#stage.world.count("budgets spent and raised");
    return { path, ...limit };
  }

  /** An engine starts on a unit. Items that workers hold do not see each other's spending until their map hands them out again. */
  checkStart({ runId, name }: UnitRequest): void {
    const chain = this.#stage.audit.chain(runId);
    const isQueued = chain.some(({ queue, parent }) => queue !== null && parent !== null);
    for (const run of chain) {
      const account = this.#accounts.get(run.id) as Account;
      if (isQueued && hasBudget(account)) this.#stage.world.count("spending on queues");
      if (this.#hasItemsOut(run)) continue;
      for (const kind of ["tokens", "costUsd"] as const) this.#check(account, kind, `${name} started in ${runId}`, 0);
    }
  }

  /** A call that is lost with its machine leaves nothing to count it by. Any other is in the record, or is said to be missing. */
  checkAllIsReported(): void {
    for (const [key, starts] of this.jobs) {
      const [{ machine, boot }] = starts;
      if (starts.some((job) => job.machine !== machine || job.boot !== boot)) continue;
      const { tokens = 0, costUsd = 0, cutShort } = this.#recorded.get(key) ?? {};
      const calls = starts.filter(({ outcome }) => outcome.tokens).length;
      if (!cutShort && (tokens !== calls * SPEND.tokens || costUsd !== calls * SPEND.costUsd))
        this.#stage.world.fail("usage is what the server counted", `${key} has ${tokens} tokens for ${calls} calls`);
    }
  }

  #hasItemsOut(top: Run): boolean {
    const { audit } = this.#stage;
    const below = [...audit.runs.values()].filter(({ id }) => audit.chain(id).includes(top));
    return below.some(({ steps }) => [...steps.values()].some(({ wait }) => wait?.data.queue));
  }

  #check(account: Account, kind: keyof typeof KEYS, what: string, over: number): void {
    const limit = { ...account.plan.budget, ...(hasBudget(account) && this.#raised.get(account.path)) }[KEYS[kind]];
    if (account.used[kind] > Number(limit) + over)
      this.#stage.world.fail("budgets hold", `${what} with ${account.used[kind]} ${kind} used of ${limit}`);
  }

  #open(id: string, path: string, plan: Plan): void {
    this.#accounts.set(id, { path, plan, used: { units: 0, tokens: 0, costUsd: 0 } });
  }

  #openChild(run: Run, { name, data }: EventRow): void {
    const { path, plan } = this.#accounts.get(run.id) as Account;
    const step = parseName(name)?.step;
    // The run of a queued item stands where its map does, and has no budget of its own.
    if (data.queue) this.#open(data.child, path, { ...plan, budget: {} });
    else this.#open(data.child, `${path}/${step}`, childPlan(plan, step) as Plan);
  }

  #add(run: Run, { name, data }: EventRow): void {
    const { role, stop } = parseName(name) ?? {};
    const isUnit = role === undefined && !UNCOUNTED.includes(data.error?.code);
    const what = `${name} was recorded in ${run.id}`;
    this.#recorded.set(keyOf({ runId: run.id, name, attempt: data.attempt }), data.usage);
    for (const above of this.#stage.audit.chain(run.id)) {
      const account = this.#accounts.get(above.id) as Account;
      account.used.tokens += data.usage?.tokens ?? 0;
      account.used.costUsd += data.usage?.costUsd ?? 0;
      if (data.usage?.tokens)
        for (const kind of ["tokens", "costUsd"] as const) this.#check(account, kind, what, SPEND[kind]);
      // A handler runs even when the budget is spent.
      if (!isUnit || stop !== undefined) continue;
      account.used.units++;
      this.#check(account, "units", what, 0);
    }
  }
}

function hasBudget({ plan }: Account): boolean {
  return Object.keys(plan.budget).length > 0;
}

export function hasQueue({ steps }: Plan): boolean {
  return steps.some(({ queue, unit }: any) => queue || (unit?.plan && hasQueue(unit.plan)));
}

// Holds a plan to its budgets, from a tally of the recorded attempts that is kept apart from the interpreter's ledger.
import { childPlan, type Raise } from "../../src/flow/input.ts";
import { parseName } from "../../src/flow/names.ts";
import type { Budget, Plan } from "../../src/plan/plan.ts";
import type { UnitRequest } from "../../src/units/types.ts";
import { ATTEMPT_ENDS, type Run } from "./audit.ts";
import type { EventRow } from "./database.ts";
import { SPEND } from "./units.ts";
import type { Stage } from "./workload.ts";

const KEYS = { units: "maxUnits", tokens: "maxTokens", costUsd: "maxCostUsd" } as const;

/** Attempts that end so were stopped from outside, and are no units. */
const UNCOUNTED = ["LLM_RATE_LIMIT", "AUTH", "BUDGET_EXCEEDED"];

interface Account {
  path: string;
  plan: Plan;
  used: Record<keyof typeof KEYS, number>;
}

export class Budgets {
  readonly #stage: Stage;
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

  /** An engine starts on a unit. */
  checkStart({ runId, name }: UnitRequest): void {
    for (const run of this.#stage.audit.chain(runId)) {
      const account = this.#accounts.get(run.id) as Account;
      if (this.#hasItemsOut(run)) continue;
      for (const kind of ["tokens", "costUsd"] as const) this.#check(account, kind, `${name} started in ${runId}`);
    }
  }

  /** Items that workers hold do not see each other's spending, and their map learns of it as they end. */
  #hasItemsOut(top: Run): boolean {
    const { audit } = this.#stage;
    const below = [...audit.runs.values()].filter(({ id }) => audit.chain(id).includes(top));
    return below.some(({ steps }) => [...steps.values()].some(({ wait }) => wait?.data.queue));
  }

  #check(account: Account, kind: keyof typeof KEYS, what: string): void {
    const limit = { ...account.plan.budget, ...(hasBudget(account) && this.#raised.get(account.path)) }[KEYS[kind]];
    if (account.used[kind] > Number(limit))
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
    for (const above of this.#stage.audit.chain(run.id)) {
      const account = this.#accounts.get(above.id) as Account;
      account.used.tokens += data.usage?.tokens ?? 0;
      account.used.costUsd += data.usage?.costUsd ?? 0;
      // A handler runs even when the budget is spent.
      if (!isUnit || stop !== undefined) continue;
      account.used.units++;
      if (!hasQueue(account.plan, "child")) this.#check(account, "units", `${name} was recorded in ${run.id}`);
    }
  }
}

function hasBudget({ plan }: Account): boolean {
  return Object.keys(plan.budget).length > 0;
}

/** With `kind`, only a map of such units counts. */
export function hasQueue({ steps }: Plan, kind?: string): boolean {
  return steps.some(
    ({ queue, unit }: any) => (queue && unit.kind === (kind ?? unit.kind)) || (unit?.plan && hasQueue(unit.plan, kind)),
  );
}

// Every way to start a run freezes its plan through `loadPlan`, so that is where untrusted code from an added bundle is
// refused.

import { join } from "node:path";
import { PawlError } from "../../../base/errors.ts";
import { shellWord } from "../../../base/shell.ts";
import type { Config } from "../../../plan/config.ts";
import type { FrozenPlan } from "../../../plan/freeze.ts";
import type { Plan } from "../../../plan/plan.ts";
import type { Asset, Attachment, File } from "../../../plan/resolver.ts";
import { secretsIn } from "../../../plan/secrets.ts";
import { plansIn } from "../../../plan/tree.ts";
import type { Caller } from "../../../project/files.ts";
import { entriesOf, realPathOf, resolved } from "../../disk.ts";
import {
  type Attached,
  followUpdates,
  isTrusted,
  type TrustItem,
  trust,
  trustItemsOf,
  type Use,
} from "../../share/trust.ts";
import { DiskResolver } from "../../workflows/resolver.ts";
import { rootsOf } from "../roots.ts";
import { projectSettings } from "./settings.ts";

/** What the user is shown before they allow a plan to run. */
export interface Review {
  plan: Plan;
  hash: string;
  /** What the plan takes from added bundles that the user has not yet trusted. */
  untrusted: TrustItem[];
}

export class UntrustedError extends PawlError {
  readonly review: Review;

  constructor(review: Review, target: string | { asset: { path: string } }) {
    const names = review.untrusted
      .map(({ bundle }) => (bundle === "project" ? "the project's configuration" : `the bundle ${bundle}`))
      .join(" and ");
    super("UNTRUSTED", `${review.plan.name} executes files from ${names} that are new or have changed`, {
      hint: `See what it executes, and allow that, with: pawl trust ${shellWord(typeof target === "string" ? target : target.asset.path)}`,
    });
    this.review = review;
  }
}

/** Records each asset that it finds, and which file asked for it. */
export class TracingResolver extends DiskResolver {
  readonly uses: Use[] = [];
  readonly attached: (Attached & Attachment)[] = [];
  readonly #caller: Caller;

  constructor(caller: Caller) {
    super(caller);
    this.#caller = caller;
  }

  override target(target: string): Asset {
    return this.#noted(super.target(followUpdates(rootsOf(this.#caller), target)));
  }

  override find(ref: string, from: File): Asset {
    return this.#noted(super.find(ref, from), from.path);
  }

  override attachment(ref: string, from: File): Attachment {
    const attachment = super.attachment(ref, from);
    this.attached.push({ ...attachment, from: from.path });
    return attachment;
  }

  #noted(asset: Asset, from?: string): Asset {
    this.uses.push({ path: asset.path, from });
    return asset;
  }
}

function variableFiles(plan: Plan): string[] {
  return secretsIn(plan).sources.flatMap(({ from, bundles }) => {
    const folders = bundles.flatMap((bundle) => realPathOf(join(bundle, "secrets")) ?? []);
    const secrets = folders.flatMap((folder) => entriesOf(folder).map(({ name }) => join(folder, name)));
    return typeof from === "string" ? [resolved(from), ...secrets] : secrets;
  });
}

function hasSandbox({ steps, workspace }: Plan): boolean {
  const parts = steps.flatMap((step) => {
    if (!("unit" in step)) return [];
    const { unit, gate, cleanup } = step;
    const until = step.kind === "unit" ? step.repeat?.until : undefined;
    return [
      unit.kind === "command" ? unit.command : unit,
      unit.worktree?.setup,
      until,
      cleanup,
      gate?.run,
      gate?.judge,
    ];
  });
  const setup = typeof workspace === "object" ? workspace.setup : undefined;
  return [...parts, setup].some((part) => part !== undefined && "sandbox" in part);
}

export function reviewOf(
  caller: Caller,
  { plan, hash }: FrozenPlan,
  resolver: TracingResolver,
  config: Config,
): Review {
  const roots = rootsOf(caller);
  const texts = new Map(resolver.sources.map((path) => [path, resolver.read({ path, label: path })]));
  const { uses, attached } = resolver;
  const borrowed = trustItemsOf(roots, { texts, uses, attached, variables: variableFiles(plan) });
  const engines = plansIn(plan).flatMap((each) => Object.entries(each.engines));
  const settings = projectSettings(caller, config, { engines, isSandboxed: plansIn(plan).some(hasSandbox) });
  return { plan, hash, untrusted: [...borrowed, ...settings].filter((each) => !isTrusted(roots, each)) };
}

export function allow(caller: Caller, { untrusted }: Review): void {
  for (const borrowed of untrusted) trust(rootsOf(caller), borrowed);
}

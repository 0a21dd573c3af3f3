import type { Command, MapStep, Unit } from "../plan.ts";
import type { Location } from "../source.ts";
import { readArgv } from "./commands.ts";
import { type Draft, forbid } from "./draft.ts";
import type { Scope } from "./scope.ts";
import { readCopy } from "./workspace.ts";

const KEEP_APART = "Use `isolation: worktree` without `land`, so that what it writes stays out of your folder.";
const ADD_WORKTREE = "Add `isolation: worktree`, or remove it.";

function setupOf({ keys, at }: Draft, scope: Scope): Command | undefined {
  if (keys.setup === undefined) return scope.setup;
  return { argv: readArgv(keys.setup, at("setup"), keys.shell), timeoutMs: scope.timeoutMs ?? undefined };
}

/** Only an agent can be made read-only, through its own permissions. A model API has no tools, so it already is. */
function makeReadonly(unit: Unit, draft: Draft, { engines }: Scope): void {
  const isDriven = unit.kind === "prompt" && [unit.engine].flat().some(({ name }) => engines.kindOf(name) === "driver");
  if (unit.kind === "prompt" && !isDriven) {
    forbid(draft, ["allow"], "a read-only agent");
    unit.allow = [];
    unit.readonly = true;
  } else if (draft.steps) {
    draft.at("isolation").error("is `readonly`, which has no meaning for a group", "Set it on each prompt inside.");
  } else {
    const what = { command: "a command", child: "a child run", prompt: "the agent that calls it" }[unit.kind];
    draft.at("isolation").error(`is \`readonly\`, which Pawl cannot enforce on ${what}`, KEEP_APART);
  }
}

/** Applies `isolation`, `setup`, `copy` and `land` to a unit. */
export function isolate(unit: Unit, draft: Draft, scope: Scope): void {
  const { isolation, copy, land = false } = draft.keys;
  if (isolation === "worktree")
    unit.worktree = { setup: setupOf(draft, scope), copy: readCopy(copy, draft.at("copy")), land };
  else forbid(draft, land ? ["setup", "copy", "land"] : ["setup", "copy"], "a unit without a worktree", ADD_WORKTREE);
  if (isolation === "readonly") makeReadonly(unit, draft, scope);
}

/** Refuses a gate command over a whole map of worktrees, because there is no single folder for it to check. */
export function checkIsolatedMap({ unit, gate }: MapStep, at: Location): void {
  if (!unit.worktree) return;
  if (gate?.run && !gate.each) {
    const fix = "Add `each: true` to the gate. To check all the work together, land it and put a gate on a later step.";
    at.in("gate", "run").error("checks one folder, and this map's items are each in a worktree of their own", fix);
  }
}

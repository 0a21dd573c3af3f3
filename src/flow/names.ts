// A unit's identity, and its name. The identity is stored with each of the unit's events. The name is for people, and
// is the name of the unit's kernel step.
import type { RunEvent } from "../kernel/index.ts";

/** The kinds of work that a step does besides running its units. */
export type Role =
  // These are checks and answers from people.
  | "check"
  | "judge"
  | "until"
  | "answer"
  | "confirm"
  | "reply"
  // These record what an agent asked a person, and a person's answer about denied tools.
  | "asked"
  | "refused"
  // These are checkpoints at which a diff or a worktree starts or ends.
  | "base"
  | "shown"
  | "approved"
  | "origin"
  // These are the stages of a worktree's lifecycle.
  | "enter"
  | "setup"
  | "left"
  | "accepted"
  | "land"
  // These track what a stop or a cancel has to undo.
  | "began"
  | "cleanup"
  | "teardown"
  // These stop the run until it is resumed.
  | "rejected"
  | "max"
  | "missed";

/** Written as `review`, then `!1` for the stop, `#2` for the round, `[3]` for the item, `@2` for the try and `/check~2`. */
export interface UnitId {
  step: string;
  /**
   * For an `if` step, the number of the stop that it handles. For a step with `cleanup`, the number of earlier
   * cleanups.
   */
  stop?: number;
  round?: number;
  index?: number;
  /** A gate's try, from the second on. */
  try?: number;
  role?: Role;
  /** Distinguishes repeated uses of the same role within one try. */
  pass?: number;
  /** A part of one exchange with the driver. */
  driver?: { part: "brief" | "report" | "failed"; turn: number };
}

/** What the interpreter stores with each event of a kernel step. */
export interface StepMeta {
  unit: UnitId;
  /** The span of the workspace's journal in which its files are recorded. */
  span?: string;
  /** A rerun compares this in place of the kernel's hash, where that hash covers too much or too little. */
  match?: string;
  /** A digest of the env files that the unit was given. */
  env?: string;
  /** For a reused result, the generation of the run that did the work. */
  generation?: number;
  /** The work is a prompt or a judge, so its cost is unknown if it is interrupted. */
  onEngine?: true;
  /** The result came from a mock, so no rerun may reuse it. */
  isMocked?: true;
}

const NAME =
  /^([\w-]+)(?:!(\d+))?(?:#(\d+))?(?:\[(\d+)\])?(?:@(\d+))?(?:\/(?!(?:brief|report|failed)~)([a-z]+)(?:~(\d+))?)?(?:\/(brief|report|failed)~(\d+))?(?::\d+)?$/;

export function formatName({ step, stop, round, index, try: attempt = 1, role, pass, driver }: UnitId): string {
  let name = step;
  if (stop !== undefined) name += `!${stop}`;
  if (round !== undefined) name += `#${round}`;
  if (index !== undefined) name += `[${index}]`;
  if (attempt > 1) name += `@${attempt}`;
  if (role !== undefined) name += pass === undefined ? `/${role}` : `/${role}~${pass}`;
  return driver ? `${name}/${driver.part}~${driver.turn}` : name;
}

/** Parses a name that a user typed, or that an event or a note stores without its `UnitId`. */
export function parseName(name: string): UnitId | undefined {
  const [, step, stop, round, index, attempt, role, pass, part, turn] = NAME.exec(name) ?? [];
  const number = (digits: string | undefined): number | undefined => (digits ? Number(digits) : undefined);
  if (step === undefined) return undefined;
  return {
    ...{ step, stop: number(stop), round: number(round), index: number(index), try: number(attempt) },
    ...{ role: role as Role | undefined, pass: number(pass) },
    driver: part ? ({ part, turn: Number(turn) } as UnitId["driver"]) : undefined,
  };
}

export function metaOf(event: RunEvent): StepMeta | undefined {
  return event.type.startsWith("step.") ? (event.data as { meta?: StepMeta }).meta : undefined;
}

/** The unit that a step's event is about. Pawl 0.1.0 stored only its name. */
export function unitOf(event: RunEvent): UnitId | undefined {
  return event.type.startsWith("step.") ? (metaOf(event)?.unit ?? parseName(event.name as string)) : undefined;
}

/** Whether the id names a unit's own work, as opposed to work that a gate, a loop or the driver adds. */
export function isOwnWork({ role, driver }: UnitId): boolean {
  return role === undefined && driver === undefined;
}

/** The id of the first try of the step, round or item that this id belongs to. */
export function laneOf({ step, stop, round, index }: UnitId): UnitId {
  return { step, stop, round, index };
}

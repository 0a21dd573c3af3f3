// A unit's identity, and its name. The identity is stored with each of the unit's events. The name is for people, and
// is the name of the unit's kernel step.
import type { RunEvent } from "../kernel/index.ts";

/** What a step does beside its units' own work. */
export type Role =
  // Checks, and the answers of people.
  | "check"
  | "judge"
  | "until"
  | "answer"
  | "confirm"
  | "reply"
  // What an agent needs of a person, and a person's answer about its refusals.
  | "asked"
  | "refused"
  // Checkpoints that a diff or a worktree starts or ends at.
  | "base"
  | "shown"
  | "approved"
  | "origin"
  // A worktree's life.
  | "enter"
  | "setup"
  | "left"
  | "accepted"
  | "land"
  // What a stop or a cancel undoes.
  | "began"
  | "cleanup"
  | "teardown"
  // Stops that only a resume gets past.
  | "rejected"
  | "max"
  | "missed";

/** Written as `review`, then `!1` for the stop, `#2` for the round, `[3]` for the item, `@2` for the try and `/check~2`. */
export interface UnitId {
  step: string;
  /** The stop that an `if` step handles. For a step with `cleanup`, how often it has been cleaned up before. */
  stop?: number;
  round?: number;
  index?: number;
  /** A gate's try, from the second on. */
  try?: number;
  role?: Role;
  /** Tells the times apart when one try needs the same role again. */
  pass?: number;
  /** A part of one exchange with the driver. */
  driver?: { part: "brief" | "report" | "failed"; turn: number };
}

/** What the interpreter stores with each event of a kernel step. */
export interface StepMeta {
  unit: UnitId;
  /** The span of the workspace's journal in which its files are recorded. */
  span?: string;
  /** Stands for the kernel's hash in a rerun, where that holds too much or too little. */
  match?: string;
  /** A digest of the env files that it was given. */
  env?: string;
  /** For a copy: the generation of the run that did the work. */
  generation?: number;
  /** It is a prompt or a judge, so cutting it short leaves its cost unknown. */
  onEngine?: true;
  /** A mock gave its result, which no rerun may take. */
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

/** For a name that a person has typed, or that is all that an event or a note has. */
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

/** Whether it is a unit's own work, and not something that a gate, a loop or the driver adds. */
export function isOwnWork({ role, driver }: UnitId): boolean {
  return role === undefined && driver === undefined;
}

/** The first try of the step, round or item that it belongs to. */
export function laneOf({ step, stop, round, index }: UnitId): UnitId {
  return { step, stop, round, index };
}

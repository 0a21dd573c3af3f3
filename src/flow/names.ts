/**
 * The name of a unit, which is also the name of its kernel step: `review`, then `!1` for the stop that an `if` step
 * handles, `#2` for a round, `[3]` for an item, `@2` for a gate's later try, and `/check` for what a gate or loop adds.
 */
export interface UnitName {
  step: string;
  stop?: number;
  round?: number;
  index?: number;
  try?: number;
  part?: string;
}

const NAME = /^([\w-]+)(?:!(\d+))?(?:#(\d+))?(?:\[(\d+)\])?(?:@(\d+))?(?:\/(.+))?$/;

export function formatName({ step, stop, round, index, try: attempt = 1, part }: UnitName): string {
  let name = step;
  if (stop !== undefined) name += `!${stop}`;
  if (round !== undefined) name += `#${round}`;
  if (index !== undefined) name += `[${index}]`;
  if (attempt > 1) name += `@${attempt}`;
  return part === undefined ? name : `${name}/${part}`;
}

export function parseName(name: string): UnitName | undefined {
  const match = NAME.exec(name);
  if (!match) return undefined;
  const [stop, round, index, attempt] = match.slice(2, 6).map((digits) => (digits ? Number(digits) : undefined));
  return { step: match[1] as string, stop, round, index, try: attempt, part: match[6] };
}

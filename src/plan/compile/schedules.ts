import { messageOf } from "../../base/errors.ts";
import { findCredential } from "../credentials.ts";
import { MAX_SCHEDULES } from "../limits.ts";
import { mustBeGiven, paramErrors } from "../params.ts";
import type { Plan, Schedule } from "../plan.ts";
import type { Location } from "../source.ts";
import type { TaskSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import type { CompileContext } from "./context.ts";

const CRON_FORMAT_FIX = 'Write minute, hour, day of month, month and day of week: "0 3 * * *" is 03:00 each day.';

async function checkCron(cron: string, at: Location): Promise<void> {
  const { Cron } = await import("croner");
  try {
    if (!new Cron(cron).nextRun()) at.error("names a time that never comes", CRON_FORMAT_FIX);
  } catch (error) {
    at.error(`is not a cron line (${messageOf(error).replace(/^CronPattern: |\.$/g, "")})`, CRON_FORMAT_FIX);
  }
}

function checkTimezone(timeZone: string, at: Location): void {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    at.error(`is ${quote(timeZone)}, which is not a time zone`, "Write an IANA name, such as Europe/Paris or UTC.");
  }
}

/** Nobody is there to give a scheduled run its inputs, so it must have all that it needs. */
function checkInputs({ inputs, enabled }: Schedule, params: Plan["params"], at: Location): void {
  for (const [name, value] of Object.entries(inputs)) {
    const [error] = paramErrors({ name: "The task", params }, name, value);
    if (error) at.in("inputs", name).error(`does not fit: ${error}`, "Give what `inputs` declares.");
  }
  const credential = findCredential(params, inputs);
  if (credential) at.in("inputs").error(`cannot be used: ${credential.message}`, credential.hint);
  for (const [name, param] of Object.entries(params)) {
    if (!enabled || !mustBeGiven(param) || Object.hasOwn(inputs, name)) continue;
    const fix = `Write [{ cron: …, inputs: { ${name}: … } }], or give the input a default.`;
    at.error(`does not give the required input ${quote(name)}`, fix);
  }
}

export function readSchedules(
  source: TaskSource["schedule"],
  params: Plan["params"],
  root: Location,
  { defer }: CompileContext,
): Schedule[] | undefined {
  const isLine = typeof source === "string";
  // The length has already been reported, and checking each entry would be slow.
  if (!isLine && source && source.length > MAX_SCHEDULES) return undefined;
  return (isLine ? [{ cron: source }] : source)?.map(({ cron, timezone, inputs = {}, enabled = true }, index) => {
    const at = isLine ? root : root.in(index);
    const schedule = { cron, timezone, inputs, enabled };
    if (!at.hasShapeErrors) defer(() => checkCron(cron, isLine ? at : at.in("cron")));
    if (timezone) checkTimezone(timezone, at.in("timezone"));
    checkInputs(schedule, params, at);
    return schedule;
  });
}

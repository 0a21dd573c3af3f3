import { isAbsolute, relative, resolve } from "node:path";
import { formatDuration } from "../../base/duration.ts";
import { PawlError, type Problem } from "../../base/errors.ts";
import { fingerprint } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import { ON_DEMAND, type Schedule } from "../../kernel/index.ts";
import { rootsOf } from "../../library/operations/roots.ts";
import { followUpdates } from "../../library/share/trust.ts";
import { projectRoot } from "../../project/home.ts";
import { timeView } from "../../views/format.ts";
import { statusOf } from "../../views/inspect/list.ts";
import type { RunStatus } from "../../views/types.ts";
import type { Session } from "../session.ts";
import { type TaskLabels, taskOf } from "./ticks.ts";
import { pollStates } from "./triggers.ts";

export interface ScheduleView {
  name: string;
  workflow: string;
  /** Null for a workflow in code, as `folder` is. */
  task: string | null;
  folder: string | null;
  /** For a trigger, `every` and a duration. */
  cron: string;
  timezone: string;
  queue: string;
  /** Whether a worker serves that queue now. */
  served: boolean;
  nextAt: string | null;
  lastRun: { id: string; status: RunStatus } | null;
  /** Why a trigger's last poll failed. */
  error?: string;
}

/** Describes a trigger in the fields that a schedule uses for its cron line and ticks. */
async function asPolled(
  kernel: Session["kernel"],
  name: string,
  everyMs: number,
): Promise<Pick<Schedule, "cron" | "nextAt" | "lastRun"> & { error?: string }> {
  const { at = 0, lastRun = null, error } = (await pollStates(kernel)).get(name) ?? {};
  return {
    cron: `every ${formatDuration(everyMs)}`,
    nextAt: Math.max(at + everyMs, kernel.clock.now()),
    lastRun,
    error,
  };
}

async function viewOf({ kernel }: Session, schedule: Schedule): Promise<ScheduleView> {
  const labels = taskOf(schedule);
  const polled = labels?.everyMs ? await asPolled(kernel, schedule.name, labels.everyMs) : undefined;
  const { name, workflow, cron, timezone, queue, nextAt, lastRun } = { ...schedule, ...polled };
  const [last] = lastRun === null ? [] : await kernel.find(lastRun, 1);
  return {
    ...{ name, workflow: labels?.name ?? workflow, task: labels?.task ?? null, folder: labels?.folder ?? null },
    ...{ cron, timezone, queue, served: await kernel.isServed(queue) },
    nextAt: nextAt === null ? null : timeView(nextAt),
    lastRun: last ? { id: last.id, status: await statusOf(kernel, last) } : null,
    error: polled?.error,
  };
}

function viewsOf(session: Session, schedules: Schedule[]): Promise<ScheduleView[]> {
  return Promise.all(schedules.map((schedule) => viewOf(session, schedule)));
}

export async function listSchedules(session: Session): Promise<ScheduleView[]> {
  return viewsOf(session, await session.kernel.schedules());
}

/** Syncs the task's schedules in this project with its file. `removed` counts those that the file no longer lists. */
export async function enable(
  session: Session,
  target: string,
  queue: string | undefined,
): Promise<{ schedules: ScheduleView[]; removed: number; warnings: Problem[] }> {
  const { kernel, cwd: folder } = session;
  const { load } = await import("../start.ts");
  const { plan, sources, warnings } = await load(session, target, {});
  const wanted = (plan.schedules ?? []).filter(({ enabled }) => enabled);
  const [file, project] = [sources[0] as string, projectRoot(folder)];
  // A path within the project is stored as relative, so that a worker with its copy elsewhere can find it.
  const task = isAbsolute(target) && target.startsWith(`${project}/`) ? `./${relative(folder, target)}` : target;
  const labels: TaskLabels = { name: plan.name, task, file, folder, project };
  const stem = `${plan.name.slice(0, 100)}-${fingerprint([file, project]).slice(0, 6)}`;
  const names = wanted.map((_, index) => (index === 0 ? stem : `${stem}-${index + 1}`));
  for (const [index, { cron, timezone, inputs }] of wanted.entries()) {
    await kernel.schedule({ name: FLOW }, inputs, { name: names[index] as string, cron, timezone, queue, labels });
  }
  if (plan.trigger) {
    const name = `${stem}-on`;
    names.push(name);
    await kernel.schedule(
      { name: FLOW },
      {},
      { name, cron: ON_DEMAND, queue, labels: { ...labels, everyMs: plan.trigger.everyMs } },
    );
  }
  const all = (await kernel.schedules()).filter((each) => {
    const known = taskOf(each);
    // A bundle's files move with each update.
    return known?.project === project && followUpdates(rootsOf(session), known.file) === file;
  });
  if (all.length === 0) {
    const message = plan.schedules?.length
      ? `Every schedule of ${target} has \`enabled: false\``
      : `There is no \`schedule\` or \`on\` in ${target}`;
    throw new PawlError("SCHEDULE_INVALID", message, {
      hint: 'A task takes `schedule: "0 3 * * *"`. To schedule a workflow, write a task that `uses` it.',
    });
  }
  for (const { name } of all) if (!names.includes(name)) await kernel.unschedule(name);
  const kept = all.filter(({ name }) => names.includes(name));
  return { schedules: await viewsOf(session, kept), removed: all.length - kept.length, warnings };
}

/** Disables a schedule by its name, or those of a task in this project. The task need not load or even exist. */
export async function disable(session: Session, target: string): Promise<ScheduleView[]> {
  const { kernel, cwd } = session;
  const project = projectRoot(cwd);
  const isMeant = (schedule: Schedule): boolean => {
    const labels = taskOf(schedule);
    if (schedule.name === target || labels?.project !== project) return schedule.name === target;
    const ref = /(?:^|\/)(tasks\/.+)\.ya?ml$/.exec(labels.file)?.[1];
    return [labels.task, labels.name, ref].includes(target) || labels.file === resolve(cwd, target);
  };
  const found = await viewsOf(session, (await kernel.schedules()).filter(isMeant));
  for (const { name } of found) await kernel.unschedule(name);
  if (found.length > 0) return found;
  throw new PawlError(
    "SCHEDULE_NOT_FOUND",
    `"${target}" names no schedule, and no task that is enabled in ${project}`,
    {
      hint: "`pawl schedule list` shows their names.",
    },
  );
}

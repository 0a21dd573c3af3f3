import type { Manager, ScheduleView, WorkerNews } from "../../runs/index.ts";
import { type Context, EXIT, printJson, respond } from "../context.ts";
import { CLI_PATH } from "../install.ts";
import { warningLines } from "../render/errors.ts";
import { unservedLines } from "../render/run.ts";
import { inTone } from "../render/status.ts";
import { bold, count, dim, type Line, table, toned } from "../text.ts";

/**
 * A second SIGINT within this time is ignored, since a wrapper such as npx passes on a Ctrl-C that the terminal also
 * delivered.
 */
const DUPLICATE_SIGINT_MS = 200;

interface WorkerOptions {
  queue?: string[];
  concurrency?: number;
  lease?: number;
  folder?: string;
}

function newsLine(news: WorkerNews): Line {
  if (news.type === "fault") return [toned("red", "fault"), ` ${news.message}`];
  if (news.type === "took")
    return [`took ${news.id} ${news.workflow}${news.item === undefined ? "" : ` [${news.item}]`}`];
  const { id, workflow, status, error } = news.run;
  return [inTone(status, status), ` ${id} ${workflow}${error ? `: ${error.message}` : ""}`];
}

export async function worker(context: Context, modules: string[], options: WorkerOptions): Promise<number> {
  const { app, err } = context;
  const say = (line: Line): void => err.print([[dim(`${new Date().toISOString()} `), ...line]]);
  const { queue: queues, concurrency, lease: leaseMs, folder } = options;
  const serving = await app.serve({
    modules,
    queues,
    concurrency,
    leaseMs,
    folder,
    tell: (news) => say(newsLine(news)),
  });
  const { workflows, database } = serving;
  const tables = serving.tablePrefix === undefined ? "" : ` (tables ${serving.tablePrefix}*)`;
  const served = [...(serving.servesMarkdown ? ["Markdown workflows", "tasks"] : []), ...workflows];

  const stopped = new Promise<void>((resolve) => {
    let first: number | undefined;
    const onSignal = (name: string): void => {
      if (first !== undefined && name === "SIGINT" && performance.now() - first < DUPLICATE_SIGINT_MS) return;
      const abort = first !== undefined;
      first ??= performance.now();
      say([
        abort ? "aborting: the steps in flight will run again" : "draining: a second signal aborts the steps in flight",
      ]);
      // During a database outage even an abort waits, so a third signal is left to kill the process.
      if (abort) process.off("SIGTERM", onSignal).off("SIGINT", onSignal);
      resolve(serving.stop({ abort }));
    };
    process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  });
  say([`serving ${serving.queues.join(", ")} in ${database}${tables}: ${served.join(", ")}`]);
  await stopped;
  say(["stopped"]);
  if (context.json) printJson(context, { queues: serving.queues, workflows, database });
  return EXIT.ok;
}

function timeText({ nextAt, timezone: timeZone }: ScheduleView): string {
  // The Swedish locale formats a time as ISO 8601 does.
  return nextAt === null ? "never" : new Date(nextAt).toLocaleString("sv", { timeZone });
}

function idleLines(schedules: ScheduleView[]): Line[] {
  return [...new Set(schedules.filter(({ served }) => !served).map(({ queue }) => queue))].flatMap(unservedLines);
}

export async function enable(
  context: Context,
  task: string,
  options: { queue: string; service?: Manager },
): Promise<number> {
  const { app, out, err } = context;
  const service = options.service && (await app.service(options.service, [process.execPath, CLI_PATH], options.queue));
  const { schedules, removed, warnings } = await app.enableSchedule(task, options.queue);
  err.print(warningLines(warnings));
  const enabled = schedules.map((each) => [
    `Enabled ${each.name}: ${each.cron}, next at ${timeText(each)} ${each.timezone}.`,
  ]);
  if (removed > 0) enabled.push([`Disabled ${count(removed, "schedule")} that ${task} no longer asks for.`]);
  if (context.json) printJson(context, { schedules, removed, service: service ?? null });
  else if (service) out.write(service.text);
  (service || context.json ? err : out).print(enabled);
  const unserved = idleLines(schedules);
  err.print(unserved);
  if (service) {
    err.print([
      [`Save it as ${service.path}, and start it with: `, bold(service.start)],
      [`Keys and the database's password go in ${service.envFile}, as NAME='value' lines.`],
    ]);
  } else if (unserved.length > 0)
    err.print([[dim("--service systemd or launchd prints a file that keeps one running.")]]);
  return EXIT.ok;
}

export async function disable(context: Context, task: string): Promise<number> {
  const removed = await context.app.disableSchedule(task);
  respond(context, removed, () => [[`Disabled ${count(removed.length, "schedule")} of ${removed[0]?.workflow}.`]]);
  return EXIT.ok;
}

export async function list(context: Context): Promise<number> {
  const schedules = await context.app.schedules();
  const rows = schedules.map((each) => [
    ...[each.name, each.cron, `${timeText(each)} ${each.timezone}`, each.queue],
    each.lastRun ? inTone(each.lastRun.status, `${each.lastRun.id.slice(0, 8)} ${each.lastRun.status}`) : "none",
    each.task === null ? each.workflow : `${each.task} in ${each.folder}`,
  ]);
  const head = ["NAME", "WHEN", "NEXT", "QUEUE", "LAST RUN", "RUNS"].map(dim);
  respond(context, schedules, () => (rows.length > 0 ? table([head, ...rows]) : []));
  context.err.print(schedules.flatMap(({ name, error }) => (error ? [[toned("red", name), ` ${error}`]] : [])));
  if (rows.length > 0) context.err.print(idleLines(schedules));
  else if (!context.json)
    context.err.print([["No schedule is enabled. `pawl schedule enable <task>` enables a task's."]]);
  return EXIT.ok;
}

import type { LogEntry, RunStatus } from "../../runs/index.ts";
import { type Context, EXIT, printJson, printStored, printText, respond } from "../context.ts";
import { catchInterrupts } from "../interrupts.ts";
import { leftBehind } from "../kept-worktrees.ts";
import { outcomeLines } from "../outcome.ts";
import { listLines, titleLine } from "../render/run.ts";
import { treeRows } from "../render/tree.ts";
import { findRunAndStep } from "../run-and-step.ts";
import { bold, escapeControls } from "../text.ts";

export async function status(
  context: Context,
  prefix: string | undefined,
  { markdown }: { markdown?: true },
): Promise<number> {
  const { app, out } = context;
  const run = await app.view(await app.find(prefix), { outputs: markdown ?? context.json });
  if (markdown) out.write((await import("../render/markdown.ts")).markdownOf(run));
  else if (context.json) printJson(context, { ...run, halfLanded: (await leftBehind(app, run)).halfLanded });
  else {
    const now = Date.now();
    const until = run.status === "running" ? now : Date.parse(run.updatedAt);
    const tree = treeRows(run, { now, columns: out.stream.columns || 80 }).map(({ line }) => line);
    out.print([titleLine(run), ...tree, [], ...(await outcomeLines(app, run, until - Date.parse(run.createdAt)))]);
  }
  return EXIT.ok;
}

export async function list(
  context: Context,
  options: { limit: number; all?: true; status?: RunStatus },
): Promise<number> {
  const { limit, all = false, status } = options;
  const runs = await context.app.list({ limit, all, status, outputs: context.json });
  respond(context, runs, () => (runs.length > 0 ? listLines(runs, { now: Date.now(), folders: all }) : []));
  if (runs.length === 0 && !context.json) {
    context.err.print([
      [`No ${status ? `${status} ` : ""}runs${all ? "." : " in this project. --all lists every project's."}`],
    ]);
  }
  return EXIT.ok;
}

export async function output(context: Context, prefix: string | undefined, step: string | undefined): Promise<number> {
  const target = await findRunAndStep(context.app, prefix, step);
  await printStored(context, context.app.outputPieces(target.id, target.step));
  return EXIT.ok;
}

export async function logs(
  context: Context,
  prefix: string | undefined,
  step: string | undefined,
  { follow = false }: { follow?: boolean },
): Promise<number> {
  const { app, out } = context;
  const target = await findRunAndStep(app, prefix, step);
  // Only a JSON array needs closing. Otherwise Ctrl-C must work even while a full pipe holds up the writing.
  const interrupts = context.json && follow ? catchInterrupts() : undefined;
  const signal = AbortSignal.any([out.closed, ...(interrupts ? [interrupts.signal] : [])]);
  const printer = context.json ? jsonLogs(context) : textLogs(context);
  try {
    for await (const entry of app.logs(target.id, { step: target.step, follow, signal })) {
      printer.entry(entry);
      await out.flushed();
      if (signal.aborted) break;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    if (out.used) printer.end();
  }
  if (context.json && !out.used) printJson(context, []);
  return interrupts?.exitCode() ?? EXIT.ok;
}

interface LogPrinter {
  entry(entry: LogEntry): void;
  end(): void;
}

/** Prints one JSON array, and writes each entry as it arrives. */
function jsonLogs({ out }: Context): LogPrinter {
  return {
    entry: (entry) => out.write(`${out.used ? "," : "["}\n${escapeControls(JSON.stringify(entry))}`),
    end: () => out.write("\n]\n"),
  };
}

/** Prints each unit's text, with a heading whenever the unit changes. */
function textLogs(context: Context): LogPrinter {
  let heading = "";
  let midLine = false;
  const end = (): void => context.out.write(midLine ? "\n" : "");
  return {
    entry({ parents = [], within = [], unit, item, attempt, execution, text }) {
      const name = [...parents, unit].join("/");
      const items = item === undefined ? within : [...within, item];
      const times = [attempt > 1 && `attempt ${attempt}`, execution && `execution ${execution}`].filter(Boolean);
      const next = `==> ${[name, ...items].join(" ")}${times.length > 0 ? ` (${times.join(", ")})` : ""} <==`;
      if (next !== heading) {
        end();
        context.out.print([[bold(next)]]);
        heading = next;
      }
      printText(context, text);
      midLine = !text.endsWith("\n");
    },
    end,
  };
}

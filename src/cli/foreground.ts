import { type DriveOptions, questionsIn, type RunWatch } from "../runs/index.ts";
import { type Context, canAsk } from "./context.ts";
import { follow, type Prompter } from "./progress.ts";

const BELL = "\x07";

/** Drives a run here and shows its progress. With a person at the terminal, it asks them its questions as they come. */
export async function driveWithProgress(
  context: Context,
  id: string,
  watch: RunWatch,
  signal: AbortSignal,
  joins?: boolean,
): Promise<number> {
  const { app, err } = context;
  const attended = canAsk(context);
  const [driven, leaving] = [new AbortController(), new AbortController()];
  const faults: string[] = [];
  const postponed = new Set<string>();

  const ring = (): void => err.write(err.live ? BELL : "");
  const tell: DriveOptions["tell"] = (news) => (news.type === "fault" ? faults.push(news.message) : ring());

  const prompter: Prompter = (run) => {
    const open = driven.signal.aborted ? [] : questionsIn(run);
    const name = open.find((each) => !postponed.has(each.name))?.name;
    if (name === undefined && open.length > 0 && run.status === "waiting") leaving.abort();
    if (name === undefined) return undefined;
    return async () => {
      const { askQuestion } = await import("./ask-question.ts");
      postponed.add(name);
      ring();
      if (await askQuestion(context, id, name, driven.signal)) postponed.delete(name);
    };
  };

  const progress = await follow(watch, err, attended ? prompter : undefined);
  try {
    await app.drive(id, {
      signal: attended ? AbortSignal.any([signal, leaving.signal]) : signal,
      attended,
      joins,
      tell,
    });
    // Only postponed questions remain, so the run is parked as if nobody were at the terminal.
    if (leaving.signal.aborted && !signal.aborted) await app.drive(id, { signal, attended: false, tell });
  } finally {
    driven.abort();
    await progress.stop();
    err.print(faults.map((message) => [message]));
  }
  return progress.elapsedMs();
}

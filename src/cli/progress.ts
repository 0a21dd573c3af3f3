import { messageOf } from "../base/errors.ts";
import type { RunView, RunWatch } from "../runs/index.ts";
import type { Channel } from "./channel.ts";
import { type Display, plainDisplay } from "./display.ts";
import { dim } from "./text.ts";

/** Each refresh takes the engine a few milliseconds, and only a spinner needs ten a second. */
const REFRESH_MS = { live: 100, plain: 250 };

const OUTAGE_MS = 5000;

export interface Progress {
  /** Stops refreshing, and shows the run's state one last time. */
  stop(): Promise<void>;
  elapsedMs(): number;
}

/** Returns a function that takes over the screen to ask the user something, or undefined if the run needs nothing. */
export type Prompter = (run: RunView) => (() => Promise<void>) | undefined;

/**
 * Shows a run's progress: a live view on a terminal, and plain lines elsewhere. An error here never affects the run.
 */
export async function follow(watch: RunWatch, channel: Channel, prompter?: Prompter): Promise<Progress> {
  const open: (channel: Channel) => Display = channel.live ? (await import("./live.ts")).liveDisplay : plainDisplay;
  let display = open(channel);
  const started = Date.now();
  const elapsedMs = (): number => Date.now() - started;
  let warned = false;
  let showing: Promise<void> | undefined;

  const warnOfOutage = (): void => {
    channel.print([[dim("Waiting for the database, which does not answer.")]]);
    // A live view would draw over the line.
    display = channel.live ? open(channel) : display;
  };
  const show = async (last: boolean): Promise<void> => {
    try {
      if (channel.closed.aborted) return;
      const late = setTimeout(warnOfOutage, OUTAGE_MS);
      const update = await watch.refresh().finally(() => clearTimeout(late));
      const prompt = prompter?.(update.run);
      display({ ...update, elapsedMs: elapsedMs(), last: last || prompt !== undefined });
      if (!prompt) return;
      display = open(channel);
      await prompt();
    } catch (error) {
      if (!warned) channel.print([[dim(`Progress cannot be shown, and the run goes on: ${messageOf(error)}`)]]);
      warned = true;
    }
  };
  const timer = setInterval(
    () => {
      showing ??= show(false).then(() => (showing = undefined));
    },
    REFRESH_MS[channel.live ? "live" : "plain"],
  );

  return {
    elapsedMs,
    async stop() {
      clearInterval(timer);
      await showing;
      await show(true);
    },
  };
}

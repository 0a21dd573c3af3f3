import { messageOf } from "../base/errors.ts";
import type { RunView, RunWatch } from "../runs/index.ts";
import type { Channel } from "./channel.ts";
import { type Display, plainDisplay } from "./display.ts";
import { dim } from "./text.ts";

/** Each refresh takes the engine a few milliseconds, and only a spinner needs ten a second. */
const REFRESH_MS = { live: 100, plain: 250 };

const SILENCE_MS = 5000;

export interface Progress {
  /** Shows how things stand, once more. */
  stop(): Promise<void>;
  elapsedMs(): number;
}

/** Gives something to do with the screen, when a run as it now stands calls for that. */
export type Interlude = (run: RunView) => (() => Promise<void>) | undefined;

/** Shows a run as it goes: a live view on a terminal, and plain lines elsewhere. A fault here is never the run's. */
export async function follow(watch: RunWatch, channel: Channel, interlude?: Interlude): Promise<Progress> {
  const open: (channel: Channel) => Display = channel.live ? (await import("./live.ts")).liveDisplay : plainDisplay;
  let display = open(channel);
  const started = Date.now();
  const elapsedMs = (): number => Date.now() - started;
  let warned = false;
  let showing: Promise<void> | undefined;

  const tellOfSilence = (): void => {
    channel.print([[dim("Waiting for the database, which does not answer.")]]);
    // A live view would draw over the line.
    display = channel.live ? open(channel) : display;
  };
  const show = async (last: boolean): Promise<void> => {
    try {
      if (channel.closed.aborted) return;
      const late = setTimeout(tellOfSilence, SILENCE_MS);
      const update = await watch.refresh().finally(() => clearTimeout(late));
      const play = interlude?.(update.run);
      display({ ...update, elapsedMs: elapsedMs(), last: last || play !== undefined });
      if (!play) return;
      display = open(channel);
      await play();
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

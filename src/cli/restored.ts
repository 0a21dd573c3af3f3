import type { Restored, TurnOptions } from "../runs/index.ts";
import type { Context } from "./context.ts";
import { count, dim, type Line } from "./text.ts";

/** This limit is high because the list may include an edit that the user made while a step ran. */
const MOST_LISTED = 200;
const MOST_IGNORED = 20;

function listed(names: string[], most: number): Line[] {
  const more = names.length > most ? [[dim(`  and ${names.length - most} more`)]] : [];
  return [...names.slice(0, most).map((name) => [`  ${name}`]), ...more];
}

/** Lists the files that are put back, under a heading that starts with `verb`. */
export function restoredLines({ files, ignored }: Restored, verb: string): Line[] {
  const stay = "Git ignores these, so they have no checkpoint and stay as they are:";
  return [
    ...(files.length > 0 ? [[`${verb} ${count(files.length, "file")}:`], ...listed(files, MOST_LISTED)] : []),
    ...(ignored.length > 0 ? [[stay], ...listed(ignored, MOST_IGNORED)] : []),
  ];
}

/** Returns the option with which a command says that it is waiting for its turn in a folder. */
export function reportWaits({ err }: Context): Pick<TurnOptions, "onWait"> {
  return { onWait: (holder) => err.print([[`Waiting for run ${holder}, which is working in this folder.`]]) };
}

import type { Restored, TurnOptions } from "../runs/index.ts";
import type { Context } from "./context.ts";
import { count, dim, type Line } from "./text.ts";

/** An edit that the user made while a step ran is among the files, so a long list is cut only far down. */
const MOST_LISTED = 200;
const MOST_IGNORED = 20;

function listed(names: string[], most: number): Line[] {
  const more = names.length > most ? [[dim(`  and ${names.length - most} more`)]] : [];
  return [...names.slice(0, most).map((name) => [`  ${name}`]), ...more];
}

/** `verb` is how the list of files is introduced. */
export function restoredLines({ files, ignored }: Restored, verb: string): Line[] {
  const stay = "Git ignores these, so they have no checkpoint and stay as they are:";
  return [
    ...(files.length > 0 ? [[`${verb} ${count(files.length, "file")}:`], ...listed(files, MOST_LISTED)] : []),
    ...(ignored.length > 0 ? [[stay], ...listed(ignored, MOST_IGNORED)] : []),
  ];
}

/** For a command that waits for its turn in a folder. */
export function tellWaits({ err }: Context): Pick<TurnOptions, "onWait"> {
  return { onWait: (holder) => err.print([[`Waiting for run ${holder}, which is working in this folder.`]]) };
}

import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { type Fields, fields, records, string } from "../lenient-json.ts";
import type { BridgeRequest } from "./request.ts";

/** With any of these, a shell would run more than the command, or write a file. */
const SHELL_SYNTAX = /[;&|<>`$()\\\p{Cc}]/u;
/** An agent that could edit these files could give itself more permissions. */
const GUARDED = /^\.(git|claude|codex|cursor|gemini|opencode|mcp\.json)$|^opencode\.jsonc?$/i;

const EDITS: unknown[] = ["edit", "delete", "move"];

/** Resolves the links in a path whose last parts may not exist yet. It throws for a broken link. */
function realPath(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  return join(realPath(dirname(path)), basename(path));
}

/** The parts of a path below the folder, or undefined if it may lead elsewhere, as `..` after a link does. */
function partsOf(path: string, folder: string): string[] | undefined {
  try {
    const parts = relative(realpathSync(folder), realPath(resolve(folder, path))).split(sep);
    return [...parts, ...path.split(sep)].includes("..") ? undefined : parts;
  } catch {
    return undefined;
  }
}

/** Whether to grant a tool call that the agent asks about. `allow` is null for a judge. */
export function isAllowed(
  call: Fields,
  folder: string,
  allow: BridgeRequest["allow"],
  others: BridgeRequest["folders"] = { read: [], write: [] },
): boolean {
  if (allow === "all") return true;
  const named = [...records(call.locations), ...records(call.content)].flatMap(({ path }) => string(path) || []);
  const folders = [folder, ...others.write, ...(EDITS.includes(call.kind) ? [] : others.read)];
  const paths = named.map((path) => folders.map((each) => partsOf(path, each)).find(Boolean));
  const inside = paths.length > 0 && !paths.includes(undefined);
  if (call.kind === "think") return true;
  if (call.kind === "read" || call.kind === "search") return inside;
  if (allow === null) return false;
  if (EDITS.includes(call.kind)) return inside && !paths.flat().some((part) => isAgentsOwn(part as string));
  // Some agents give the command only as the title.
  return call.kind === "execute" && isAllowedCommand(string(fields(call.rawInput).command ?? call.title), allow);
}

function isAllowedCommand(given: string, allow: string[]): boolean {
  const command = given.trim();
  return !SHELL_SYNTAX.test(command) && allow.some((start) => command === start || command.startsWith(`${start} `));
}

/** Whether a file or a folder of this name holds git's or an agent's settings. */
export function isAgentsOwn(name: string): boolean {
  return GUARDED.test(name);
}

// A notifier runs outside any sandbox. A project's notifiers arrive with a clone, and a sandboxed unit can edit them,
// so the user must trust their exact content. Unlike other settings, untrusted notifiers do not stop a run; they are
// skipped.
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { canonicalJson, fingerprint } from "../../../base/json.ts";
import type { Config } from "../../../plan/config.ts";
import { Report } from "../../../plan/report.ts";
import { configPaths, readConfigFiles } from "../../../project/config.ts";
import { type Caller, isFile, labelOf } from "../../../project/files.ts";
import { isWithin } from "../../disk.ts";
import { isTrusted, type TrustItem } from "../../share/trust.ts";
import { rootsOf } from "../roots.ts";

export interface Notifiers {
  file: string;
  notify: Config["notify"];
  /** What the user has yet to allow. */
  untrusted: TrustItem[];
}

/** Returns the files of the project that the commands name, so that an edit to a script needs trust too. */
function namedFiles(file: string, notify: Config["notify"], project: string): string[] {
  const words = notify.flatMap(({ run }) => [run].flat()).flatMap((text) => [text, ...text.split(/[\s"';&|<>()=]+/)]);
  const paths = new Set(words.map((word) => resolve(dirname(file), word)));
  return [...paths].filter((path) => isWithin(path, project) && isFile(path));
}

/** Returns the notifiers of each configuration file that has any. */
export function notifiersOf(caller: Caller): Notifiers[] {
  const roots = rootsOf(caller);
  const { project } = roots;
  return configPaths(caller).flatMap((file) => {
    // Errors are ignored here, because one file may name an engine from another. `loadConfig` reports the real ones.
    const { notify } = readConfigFiles([file], caller.cwd, new Report());
    if (notify.length === 0) return [];
    const isUsers = file !== join(project, "pawl.yaml") && (isWithin(file, roots.config) || !isWithin(file, project));
    if (isUsers) return { file, notify, untrusted: [] };
    const files = [
      { name: `notify in ${labelOf(file, caller.cwd)}`, text: canonicalJson(notify) },
      ...namedFiles(file, notify, project).map((path) => ({
        name: labelOf(path, caller.cwd),
        text: readFileSync(path, "utf8"),
      })),
    ];
    const item = {
      bundle: "project",
      source: undefined,
      files,
      digest: fingerprint([project, files.map(({ text }) => text)]),
    };
    return { file, notify, untrusted: isTrusted(roots, item) ? [] : [item] };
  });
}

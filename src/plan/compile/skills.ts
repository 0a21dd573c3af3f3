import { dirname } from "node:path";
import { MAX_TEXT_BYTES } from "../limits.ts";
import type { PromptUnit } from "../plan.ts";
import { fillPluginFolders } from "../plugin-folders.ts";
import type { Attachment } from "../resolver.ts";
import type { Location } from "../source.ts";
import { count } from "../words.ts";
import type { Draft } from "./draft.ts";
import type { Scope } from "./scope.ts";

const MAX_LISTED_FILES = 50;

/** Fills in the plugin's folders in the text of the command or attachment at `path`. */
export function withPluginFolders(written: string, path: string, at: Location): string {
  const { text, unset } = fillPluginFolders(written, path);
  for (const variable of unset) {
    at.warn(
      `has ${variable} in its text, but is not inside such a folder`,
      "Add its whole plugin, or write the path out.",
    );
  }
  return text;
}

function passageOf({ ref, text, folder, files }: Attachment): string {
  const listed = `${files.slice(0, MAX_LISTED_FILES).join(", ")}${files.length > MAX_LISTED_FILES ? ", …" : ""}`;
  const note = files.length > 0 ? `\n\nIts files are in ${folder}: ${listed}` : "";
  return `<attached ref=${JSON.stringify(ref)}>\n${text}${note}\n</attached>`;
}

/** The text of a unit's `skills` becomes part of its instructions, so an edit to a skill is an edit to the unit. */
export function attachSkills(
  own: string,
  draft: Draft,
  scope: Scope,
): Pick<PromptUnit, "instructions" | "skills" | "skillFiles"> {
  const at = draft.at("skills");
  const found = (draft.keys.skills ?? []).flatMap((ref, index) => {
    const attachment = scope.composer.attachment(ref, at.in(index));
    return attachment ? { ...attachment, text: withPluginFolders(attachment.text, attachment.path, at.in(index)) } : [];
  });
  if (found.length === 0) return { instructions: own };
  const passages = new Set(found.map(passageOf));
  const instructions = [own, "Use what is attached below where it applies.", ...passages].join("\n\n");
  const bytes = Buffer.byteLength(instructions);
  if (bytes > MAX_TEXT_BYTES) {
    const message = `bring the prompt to ${count(bytes)} bytes; the limit is ${count(MAX_TEXT_BYTES)}`;
    at.error(message, "Attach fewer, or one section of each: knowledge/api#auth.");
  }
  const skillFiles = found.flatMap(({ path, files }) =>
    files.length > 0 ? { folder: dirname(path), names: files.slice(0, MAX_LISTED_FILES) } : [],
  );
  return {
    instructions,
    skills: [...new Set(found.map(({ ref }) => ref))],
    skillFiles: skillFiles.length > 0 ? skillFiles : undefined,
  };
}

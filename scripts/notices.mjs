import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Holds `<package>.txt` for each bundled package that is published without the text of its licence. */
const SUPPLIED = "scripts/licenses";

function notice(root, folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const filesLike = (pattern) => readdirSync(folder).flatMap((file) => (pattern.test(file) ? join(folder, file) : []));
  const read = (files) => files.map((file) => readFileSync(file, "utf8").trim()).filter(Boolean);
  const supplied = `${SUPPLIED}/${name}.txt`;
  const own = read(filesLike(/^(licen[cs]e|copying)/i));
  const licenses = own.length > 0 ? own : read([join(root, supplied)].filter(existsSync));
  if (licenses.length === 0)
    throw new Error(`${name} is bundled, but has no licence text. Copy that from its repository to ${supplied}.`);
  return [`${name} ${version} (${license})`, ...licenses, ...read(filesLike(/^notice/i))].join("\n\n");
}

/** Returns the licence texts of the packages that these bundled files came from. It throws if a package has none. */
export function thirdPartyNotices(root, files) {
  const folders = new Set(files.flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const notices = [...folders].sort().map((folder) => notice(root, join(root, folder)));
  return `${["Pawl's bundles contain these packages.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}

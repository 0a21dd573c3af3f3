import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function notice(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (!license && files.length === 0) throw new Error(`${name} is bundled, and names no licence.`);
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/** The licences of the packages that these bundled files came from. */
export function thirdPartyNotices(root, files) {
  const folders = new Set(files.flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const notices = [...folders].sort().map((folder) => notice(join(root, folder)));
  return `${["Pawl's bundles contain these packages.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}

import * as fs from "node:fs";
import { join } from "node:path";

/** Every file, link and empty folder but git's own, with its exact bytes and mode. */
export function filesOf(top: string, isLeftOut = (_name: string) => false, folder = ""): Record<string, string> {
  const entries = fs.readdirSync(join(top, folder), { withFileTypes: true }).filter(({ name }) => name !== ".git");
  if (entries.length === 0 && folder !== "") return { [folder]: "an empty folder" };
  const parts = entries.map((entry) => {
    const name = join(folder, entry.name);
    const path = join(top, name);
    if (isLeftOut(name)) return {};
    if (entry.isDirectory()) return filesOf(top, isLeftOut, name);
    if (entry.isSymbolicLink()) return { [name]: `-> ${fs.readlinkSync(path)}` };
    return { [name]: `${(fs.statSync(path).mode & 0o777).toString(8)} ${fs.readFileSync(path, "latin1")}` };
  });
  return Object.assign({}, ...parts);
}

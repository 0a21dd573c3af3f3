import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll } from "vitest";
import { Catalog } from "../../src/library/catalog.ts";
import { curate, search, show } from "../../src/library/operations/assets.ts";
import { rootsOf } from "../../src/library/operations/roots.ts";
import { checkPaths, loadPlan } from "../../src/library/workflows/index.ts";

const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "pawl-library-")));
afterAll(() => fs.rmSync(scratch, { recursive: true }));

export const skill = (name: string, description: string, body = "") =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}`;

/** A project, with the home folder at `../home` and Pawl's own at `../pawl`. */
export function library(files: Record<string, string | Uint8Array> = {}) {
  const root = fs.mkdtempSync(join(scratch, "l"));
  const caller = { cwd: join(root, "project"), env: { HOME: join(root, "home"), PAWL_HOME: join(root, "pawl") } };
  const path = (name: string) => resolve(caller.cwd, name);
  const room = (name: string) => {
    fs.mkdirSync(dirname(path(name)), { recursive: true });
    return path(name);
  };
  const write = (more: typeof files) => {
    for (const [name, content] of Object.entries(more)) fs.writeFileSync(room(name), content);
  };
  write({ ".git/HEAD": "", ...files });
  const hits = async (query: string, options = {}) =>
    (await search(caller, query, options)).filter((hit) => hit.bundle !== "pawl");
  return {
    caller,
    path,
    write,
    link: (name: string, target: string) => fs.symlinkSync(path(target), room(name)),
    remove: (name: string) => fs.rmSync(path(name), { recursive: true, force: true }),
    hits,
    refs: async (query: string, options = {}) => (await hits(query, options)).map(({ ref }) => ref),
    show: (ref: string) => show(caller, ref),
    curate: (task: string, tokens: number) => curate(caller, task, { tokens }),
    check: (...paths: string[]) => checkPaths(paths, caller),
    plan: async (target: string) => (await loadPlan(target, { ...caller, forShowing: true })).plan as any,
    all() {
      const catalog = new Catalog(rootsOf(caller));
      const bundles = catalog.bundles.filter(({ name }) => name !== "pawl");
      return bundles
        .flatMap((bundle) => catalog.assetsOf(bundle).map(({ ref }) => ref.replace("project//", "")))
        .sort();
    },
  };
}

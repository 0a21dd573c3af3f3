import * as fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { readEntry } from "../../src/workspace/folder/files.ts";
import { Writer } from "../../src/workspace/folder/writer.ts";
import { Store } from "../../src/workspace/store/store.ts";
import { EMPTY_TREE } from "../../src/workspace/store/trees.ts";
import { sandbox } from "../support/pawl.ts";

type Files = Record<string, string>;

// So few names that files, links and folders often take each other's place.
const name = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));
const files = fc
  .dictionary(name, fc.constantFrom("one", "two", "#!run", "->a", "->b"), { maxKeys: 5, noNullPrototype: true })
  .map((all) =>
    Object.fromEntries(
      Object.entries(all).filter(([name]) => !Object.keys(all).some((other) => name.startsWith(`${other}/`))),
    ),
  );

function lay(top: string, all: Files) {
  for (const name of ["a", "b"]) fs.rmSync(join(top, name), { recursive: true, force: true });
  for (const [name, text] of Object.entries(all)) {
    fs.mkdirSync(dirname(join(top, name)), { recursive: true });
    if (text.startsWith("->")) fs.symlinkSync(text.slice(2), join(top, name));
    else fs.writeFileSync(join(top, name), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
}

function read(top: string, folder = ""): Files {
  const entries = fs.readdirSync(join(top, folder), { withFileTypes: true }).filter(({ name }) => name !== ".git");
  const parts = entries.map((entry) => {
    const name = join(folder, entry.name);
    if (entry.isDirectory()) return read(top, name);
    const path = join(top, name);
    return { [name]: entry.isSymbolicLink() ? `->${fs.readlinkSync(path)}` : fs.readFileSync(path, "utf8") };
  });
  return Object.assign({}, ...parts);
}

test("from any mix of two trees the writer reaches the second, and it never loses a file of the user's", async () => {
  const box = sandbox();
  const { database, objects, trees } = new Store(box.root);
  onTestFinished(() => database.close());
  const writer = new Writer(box.cwd, objects);
  const treeOf = (all: Files) => {
    lay(box.cwd, all);
    const entryOf = (name: string) => readEntry(box.path(name), fs.lstatSync(box.path(name)), objects);
    return trees.apply(
      EMPTY_TREE,
      Object.keys(all).map((name) => ({ name, to: entryOf(name) })),
    );
  };
  const property = fc.asyncProperty(
    files,
    files,
    fc.nat(5),
    fc.option(name, { freq: 2 }),
    async (from, to, written, user) => {
      const changes = trees.changes(treeOf(from), treeOf(to));
      // As a kill leaves it: all that goes is gone before any file is written.
      const kept = Object.entries(from).filter(([name]) => written === 0 || name in to);
      const start: Files = Object.fromEntries([...kept, ...Object.entries(to).slice(0, written)]);
      const fits =
        user !== null &&
        !Object.keys(start).some((other) => user.startsWith(`${other}/`) || other.startsWith(`${user}/`));
      const own = fits ? { [user]: "the user's" } : {};
      lay(box.cwd, { ...start, ...own });

      const stale = await writer.allOrNothing(changes);

      const now = read(box.cwd);
      if (!stale) expect(now).toEqual({ ...to, ...own });
      else {
        expect([fits, now]).toEqual([true, expect.objectContaining(own)]);
        expect({ ...from, ...own }).toMatchObject(now);
      }
    },
  );
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.RUNS ?? 30) });
});

import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { slug } from "github-slugger";
import { expect, test } from "vitest";
import { FAILURE_REASONS } from "../../src/plan/reasons.ts";
import { checkout } from "../support/pawl.ts";
import { PAGES, proseOf, sectionOf, spansOf, textOf } from "./manual.ts";

const filesIn = (folder: string, ending: RegExp) =>
  (readdirSync(join(checkout, folder), { recursive: true }) as string[])
    .filter((name) => ending.test(name))
    .map((name) => join(folder, name));

const linksOf = (page: string) =>
  Array.from(proseOf(page).matchAll(/\]\((?!https:)(.*?)\)/g), ([, link]) =>
    link.startsWith("#") ? page + link : join(dirname(page), link),
  );

function leadsSomewhere(link: string) {
  const [path, anchor] = link.split("#");
  if (!existsSync(join(checkout, path))) return false;
  return !anchor || Array.from(proseOf(path).matchAll(/^#+ (.*)/gm), ([, heading]) => slug(heading)).includes(anchor);
}

test.each(PAGES)("every link in %s leads to a file and a heading", (page) => {
  expect(linksOf(page).filter((link) => !leadsSomewhere(link))).toEqual([]);
});

test("the README links to every page", () => {
  expect(PAGES.filter((page) => !linksOf("README.md").includes(page))).toEqual(["README.md"]);
});

test("every page that the code, the skills and the examples name exists", () => {
  const files = ["src", "skills", "examples"].flatMap((folder) => filesIn(folder, /\.(tsx?|md|yml)$/));
  const named = files.flatMap((file) => textOf(file).match(/\bdocs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []);
  expect(named.filter((link) => !leadsSomewhere(link))).toEqual([]);
});

test("every npm script that the manual names exists", () => {
  const named = PAGES.flatMap((page) => Array.from(textOf(page).matchAll(/npm run ([\w:]+)/g), ([, name]) => name));
  expect(Object.keys(JSON.parse(textOf("package.json")).scripts)).toEqual(expect.arrayContaining(named));
});

test("the architecture's table has exactly the folders of src", () => {
  const cells = sectionOf("ARCHITECTURE.md", "## Folders").match(/^\| `.*? \| /gm) ?? [];
  expect(cells.flatMap(spansOf).sort()).toEqual(readdirSync(join(checkout, "src")).sort());
});

test("the manual has exactly the error codes of the source", () => {
  // A code is a quoted word in capitals: in a statement about an error, or anywhere if it ends as codes do.
  const places = /^.*(Error\(|[cC]ode\b|refus|\.error\().*((?<=\()\n.*)?|const (\w+) = "\3"|"\w+_(FAILED|INVALID)"/gm;
  const system = /^(E[A-Z]+|ERR_\w+|SIG[A-Z]{3,4}|\w+_|HEAD)$/;
  const sources = filesIn("src", /\.tsx?$/).map((file) => textOf(file).replace(/^ *\/\*\*.*?\*\//gms, ""));
  const words = (sources.join("\n").match(places) ?? []).join("\n").match(/(?<=")[A-Z][A-Z_]{3,}(?=")/g) ?? [];
  const codes = [...words.filter((word) => !system.test(word)), ...FAILURE_REASONS.map((word) => word.toUpperCase())];

  const tables = sectionOf("docs/cli.md", "## Error codes") + sectionOf("docs/api.md", "### Error codes");
  expect(new Set(spansOf(tables).filter((span) => /^[A-Z_]+$/.test(span)))).toEqual(new Set(codes));
});

// Usage: node scripts/evaluate-search.mjs <folder>
//
// Measures search on labelled queries. The folder, or each folder in it, holds
//   corpus.jsonl    { id, name, description, body }
//   queries.jsonl   { kind, query, relevant: [id] }
// Each document is written as a skill in a scratch project, and each query goes to the operation behind `pawl search`.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const DEPTH = 10;

function readLines(path) {
  return readFileSync(path, "utf8")
    .split("\n")
    .filter((line) => line.trim() !== "")
    .map((line) => JSON.parse(line));
}

function ndcg(ranked, relevant) {
  const gain = (ids) =>
    ids.slice(0, DEPTH).reduce((sum, id, index) => sum + (relevant.includes(id) ? 1 / Math.log2(index + 2) : 0), 0);
  return gain(ranked) / gain(relevant);
}

function summary(scores) {
  const mean = scores.reduce((a, b) => a + b) / scores.length;
  const variance = scores.reduce((sum, score) => sum + (score - mean) ** 2, 0) / (scores.length - 1);
  return `${mean.toFixed(3)} ± ${(1.96 * Math.sqrt(variance / scores.length)).toFixed(3)}`;
}

function* evaluate(set, home, search) {
  const cwd = join(home, "project");
  for (const { id, name, description, body } of readLines(join(set, "corpus.jsonl"))) {
    const folder = join(cwd, ".pawl", "skills", id);
    const frontmatter = `name: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "SKILL.md"), `---\n${frontmatter}\n---\n${body}\n`);
  }
  const queries = readLines(join(set, "queries.jsonl"));
  for (const kind of new Set(queries.map((each) => each.kind))) {
    const scores = queries
      .filter((each) => each.kind === kind)
      .map(({ query, relevant }) => {
        const hits = search({ cwd, env: { HOME: home } }, query, { limit: DEPTH });
        const ranked = hits.map(({ ref }) => basename(ref));
        return ndcg(ranked, relevant);
      });
    yield `| ${basename(set)} | ${kind} | ${scores.length} | ${summary(scores)} |`;
  }
}

const folder = resolve(process.argv[2] ?? "");
const inside = process.argv.length === 3 && existsSync(folder) ? ["", ...readdirSync(folder).sort()] : [];
const sets = inside.map((name) => join(folder, name)).filter((set) => existsSync(join(set, "corpus.jsonl")));
if (sets.length === 0) {
  console.error(
    "Usage: node scripts/evaluate-search.mjs <folder with corpus.jsonl and queries.jsonl, or with such folders>",
  );
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), "pawl-evaluate-"));
try {
  const outfile = join(scratch, "library.mjs");
  const entryPoints = [resolve(import.meta.dirname, "../src/app/library/index.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm" });
  const { search } = await import(pathToFileURL(outfile).href);
  console.log(`| Set | Queries | Count | nDCG@${DEPTH}, with its 95% interval |\n| --- | --- | --- | --- |`);
  for (const [index, set] of sets.entries()) {
    for (const row of evaluate(set, join(scratch, String(index)), search)) console.log(row);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

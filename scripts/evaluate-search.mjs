// Usage: node scripts/evaluate-search.mjs <folder> [--embeddings] [--model <folder>]
//
// Measures search on labelled queries, beside SQLite's FTS5. The folder, or each folder in it, holds
//   corpus.jsonl    { id, name, description, body }
//   queries.jsonl   { id?, kind, query, relevant: [id] }
// Each document is written as a skill in a scratch project, and each query goes to the operation behind `pawl search`.
// `--embeddings` also measures search by meaning, and downloads the model. `--model` takes it from a folder.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { build } from "esbuild";

const DEPTH = 10;
/** For the name, the description and the body. These did best on the tuning half. */
const FTS5_WEIGHTS = "8, 8, 1";

function readLines(path) {
  return readFileSync(path, "utf8")
    .split("\n")
    .filter((line) => line.trim() !== "")
    .map((line) => JSON.parse(line));
}

/** Queries whose ids agree up to a colon are about one task, and stay in one half. Every second task is held out. */
function withHalves(queries) {
  const tasks = queries.map(({ id, query }) => (id ?? query).split(":")[0]);
  const sorted = [...new Set(tasks)].sort();
  return queries.map((query, index) => ({ ...query, isHeldOut: sorted.indexOf(tasks[index]) % 2 === 1 }));
}

function ndcg(ranked, relevant) {
  const gain = (ids) =>
    ids.slice(0, DEPTH).reduce((sum, id, index) => sum + (relevant.includes(id) ? 1 / Math.log2(index + 2) : 0), 0);
  return gain(ranked) / gain(relevant);
}

function summary(results) {
  const scores = results.map(({ score }) => score);
  const mean = scores.reduce((a, b) => a + b, 0) / scores.length;
  const variance = scores.reduce((sum, score) => sum + (score - mean) ** 2, 0) / (scores.length - 1);
  return `${mean.toFixed(3)} ± ${(1.96 * Math.sqrt(variance / scores.length)).toFixed(3)}`;
}

async function timed(work) {
  const began = performance.now();
  return { value: await work(), ms: performance.now() - began };
}

function writeSkills(corpus, cwd) {
  for (const { id, name, description, body } of corpus) {
    const folder = join(cwd, ".pawl", "skills", id);
    const frontmatter = `name: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "SKILL.md"), `---\n${frontmatter}\n---\n${body}\n`);
  }
}

/** FTS5 with its own stemmer and BM25, and with Pawl's stop words taken out of the query. */
function indexWithFts5(corpus, path, stopWords) {
  const database = new DatabaseSync(path);
  database.exec(`PRAGMA synchronous = OFF; BEGIN;
    CREATE VIRTUAL TABLE assets USING fts5(name, description, body, content = '', tokenize = 'porter unicode61')`);
  const insert = database.prepare("INSERT INTO assets (rowid, name, description, body) VALUES (?, ?, ?, ?)");
  for (const [row, { id, name, description, body }] of corpus.entries()) {
    insert.run(row, `${id} ${name}`, description, body);
  }
  database.exec("COMMIT");
  const select = database.prepare(
    `SELECT rowid FROM assets WHERE assets MATCH ? ORDER BY bm25(assets, ${FTS5_WEIGHTS}) LIMIT ${DEPTH}`,
  );
  return (query) => {
    const words = new Set(query.toLowerCase().match(/[\p{L}\p{N}]+/gu));
    const terms = [...words].filter((word) => !stopWords.has(word)).map((word) => `"${word}"`);
    return terms.length > 0 ? select.all(terms.join(" OR ")).map(({ rowid }) => corpus[rowid].id) : [];
  };
}

/** Each ranker is a function that builds its index, and gives the function that ranks. */
function rankersOf(corpus, home, { libraryOperations, STOP_WORDS }, { embeddings, model }) {
  const cwd = join(home, "project");
  writeSkills(corpus, cwd);
  const library = libraryOperations({ cwd, env: { HOME: home, HF_ENDPOINT: process.env.HF_ENDPOINT } });
  const onNotice = (notice) => {
    throw new Error(notice);
  };
  const rank = async (query) =>
    (await library.search(query, { limit: DEPTH, onNotice })).map(({ ref }) => basename(ref));
  const rankers = {
    FTS5: () => indexWithFts5(corpus, join(home, "fts5.db"), STOP_WORDS),
    Words: () => rank("index").then(() => rank),
  };
  if (embeddings || model)
    rankers["Words and meaning"] = () => library.enableEmbeddings({ folder: model }).then(() => rank);
  return Object.entries(rankers);
}

async function* evaluate(set, home, pawl, options) {
  const queries = withHalves(readLines(join(set, "queries.jsonl")));
  for (const [name, index] of rankersOf(readLines(join(set, "corpus.jsonl")), home, pawl, options)) {
    const { value: rank, ms: indexMs } = await timed(index);
    for (const kind of new Set(queries.map((each) => each.kind))) {
      const results = [];
      for (const { query, relevant, isHeldOut } of queries.filter((each) => each.kind === kind)) {
        const { value: ranked, ms } = await timed(() => rank(query));
        results.push({ score: ndcg(ranked, relevant), ms, isHeldOut });
      }
      const halves = [false, true].map((half) => summary(results.filter(({ isHeldOut }) => isHeldOut === half)));
      const queryMs = results.map(({ ms }) => ms).sort((a, b) => a - b)[results.length >> 1];
      const times = [indexMs.toFixed(0), queryMs.toFixed(1)];
      yield [basename(set), kind, results.length, name, ...halves, summary(results), ...times];
    }
  }
}

async function loadPawl(outfile) {
  const contents = `
    export { libraryOperations } from "./src/library/operations/index.ts";
    export { STOP_WORDS } from "./src/library/search/stop-words.ts";`;
  await build({
    stdin: { contents, resolveDir: resolve(import.meta.dirname, "..") },
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    // Bundled CommonJS packages ask for Node's modules with `require`.
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
  return import(pathToFileURL(outfile).href);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { embeddings: { type: "boolean" }, model: { type: "string" } },
});
const folder = resolve(positionals[0] ?? "");
const inside = positionals.length === 1 && existsSync(folder) ? ["", ...readdirSync(folder).sort()] : [];
const sets = inside.map((name) => join(folder, name)).filter((set) => existsSync(join(set, "corpus.jsonl")));
if (sets.length === 0) {
  console.error(
    "Usage: node scripts/evaluate-search.mjs <folder with corpus.jsonl and queries.jsonl, or with such folders>" +
      " [--embeddings] [--model <folder>]",
  );
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), "pawl-evaluate-"));
try {
  const pawl = await loadPawl(join(scratch, "library.mjs"));
  const options = { ...values, model: values.model && resolve(values.model) };
  const print = (cells) => console.log(`| ${cells.join(" | ")} |`);
  const heads = ["Set", "Queries", "Count", "Ranker", "Tuning half", "Held-out half", "All", "Index, ms", "Query, ms"];
  console.log(`nDCG@${DEPTH}, with its 95% interval\n`);
  print(heads);
  print(heads.map(() => "---"));
  for (const [index, set] of sets.entries()) {
    for await (const row of evaluate(set, join(scratch, String(index)), pawl, options)) print(row);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

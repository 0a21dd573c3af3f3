import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { range } from "../checks.mjs";

const SYLLABLES = [..."bdfgklmnprstvz"].flatMap((consonant) => [..."aeiou"].map((vowel) => consonant + vowel));
const VOCABULARY = 30_000;
const PAWL = resolve(import.meta.dirname, "../../dist/pawl.cjs");
/** What a download needs of the caller's environment. */
const NETWORK_VARIABLES = /^(HF_ENDPOINT|NODE_EXTRA_CA_CERTS|(HTTPS?|ALL|NO)_PROXY)$/i;

/** Seeded words whose frequencies fall off as those of prose do. */
function writer() {
  let seed = 1;
  const word = () => {
    seed = (seed * 48_271) % 0x7fffffff;
    const digits = [...Math.floor(VOCABULARY ** (seed / 0x7fffffff) + 36).toString(36)];
    return digits
      .map((digit, place) => SYLLABLES[(Number.parseInt(digit, 36) + 17 * place) % SYLLABLES.length])
      .join("");
  };
  return (length) => range(length).map(word).join(" ");
}

export default function* library(scratch) {
  const words = writer();
  const add = (name, description) => {
    mkdirSync(join(scratch.cwd, ".pawl/skills", name), { recursive: true });
    const body = range(4).map(() => `## ${words(2)}\n\n${words(100)}.\n`);
    const text = `---\nname: ${name}\ndescription: ${description}\n---\n${body.join("\n")}`;
    scratch.write(`.pawl/skills/${name}/SKILL.md`, text);
  };
  const fill = (from, to) => {
    for (let index = from; index < to; index++) add(`${words(1)}-${index}`, words(25));
  };
  const search = scratch.pawl(["search", `rotate signing keys ${words(2)}`, "--json"], (stdout, stderr) => {
    assert.equal(JSON.parse(stdout)[0].ref, "skills/key-rotation");
    assert.doesNotMatch(stderr, /words alone/);
  });
  const fromNothing = (options) => {
    rmSync(join(scratch.env.PAWL_HOME, "index"), { recursive: true, force: true });
    return search.run(options);
  };
  const shared = { baseline: scratch.node("`node -e 0`", "0"), rounds: 21, pawl: search };

  // The model has a state folder of its own, so that the rows by words alone never meet it.
  const homes = { words: scratch.env.PAWL_HOME, meaning: join(scratch.root, "pawl-meaning") };
  const enable = () => {
    scratch.env.PAWL_HOME = homes.meaning;
    const network = Object.entries(process.env).filter(([name]) => NETWORK_VARIABLES.test(name));
    const env = { ...Object.fromEntries(network), ...scratch.env };
    execFileSync(process.execPath, [PAWL, "embeddings", "enable"], { cwd: scratch.cwd, env });
  };
  const indexing = { ...shared, pawl: { ...search, run: fromNothing } };

  add("key-rotation", "Rotate the signing keys of a service");
  fill(1, 1000);
  yield { ...shared, work: "`search` among 1,000 skills", target: { ratio: 4 } };
  enable();
  yield { ...indexing, work: "Index and embed 1,000 skills, and `search`", rounds: 1, target: {} };
  yield { ...shared, work: "`search` among 1,000 skills, with the model", target: { ratio: 12 } };

  scratch.env.PAWL_HOME = homes.words;
  fill(1000, 10_000);
  yield { ...indexing, work: "Index 10,000 skills, and `search`", rounds: 5, target: { ratio: 150 } };
  // No command only indexes, so this is also the time to find that nothing changed.
  yield { ...shared, work: "`search` among 10,000 skills, none changed", target: { ratio: 10 } };
  enable();
  yield { ...shared, work: "`search` among 10,000 skills, with the model", target: { ratio: 16 } };
}

import { describe, expect, test } from "vitest";
import { contentOf, readStart } from "../../src/library/content.ts";
import { MAX_RESULT_BYTES, MAX_SOURCE_BYTES } from "../../src/plan/limits.ts";
import { readData } from "../../src/project/data.ts";
import { readSource } from "../../src/secrets/sources.ts";
import { project, refusal, workflow } from "../plan/project.ts";

const PROMPT = workflow("steps:\n  - id: a\n    gate:\n      max_loops: 2", "\n## a\n\nCafé.\n\n### gate\n\nGood.\n");
const planOf = async (files: Record<string, string>, target?: string) => (await project(files).load(target)).text;
const dataOf = async (text: string | Buffer) => readData(project({ d: text }).cwd, "d");
const envOf = (text: string) => readSource({ from: `${project({ e: text }).cwd}/e`, bundles: [], except: [] });

const KINDS: Record<string, [sample: string, read: (text: string) => unknown, holds: string]> = {
  workflow: [PROMPT, (text) => planOf({ "main.md": text }), '"rubric":"Good."'],
  task: ["version: 4\nrun: ls\nenv:\n  A: café\n", (text) => planOf({ "t.yml": text }, "t.yml"), '{"value":"café"}'],
  configuration: [
    "engines:\n  e:\n    kind: llm\n    provider: openai\n    model: café\ndefaults:\n  engine: e\n",
    (text) => planOf({ "main.md": PROMPT, "pawl.yaml": text }),
    '"model":"café"',
  ],
  "params in JSON": ['{\n  "a": "café",\n  "b": [1, true]\n}\n', dataOf, '{"a":"café","b":[1,true]}'],
  "mocks in YAML": ["a: café\na/gate:\n  - false\n", dataOf, '{"a":"café","a/gate":[false]}'],
  "env file": ['# note\nA=café\nB="x y"\n', envOf, '[["A","café"],["B","x y"]],"secrets":[],"errors":[]'],
  skill: [
    "---\nname: s\ndescription: Café\n---\nText.\n",
    (text) => contentOf("skills/s", readStart(`${project({ s: text }).cwd}/s`, 1000).text).description,
    "Café",
  ],
};
const FORMS: Record<string, (text: string) => string> = {
  "byte order mark": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  CR: (text) => text.replaceAll("\n", "\r"),
  "trailing spaces": (text) => text.replaceAll("\n", "  \n"),
  "no last newline": (text) => text.trimEnd(),
  "blank lines around": (text) => `\n${text}\n \n`,
};

test.for(Object.entries(KINDS))("%s: every way to save it reads the same", async ([, [sample, read, holds]]) => {
  const clean = await read(sample);
  expect(typeof clean === "string" ? clean : JSON.stringify(clean)).toContain(holds);
  for (const [form, change] of Object.entries(FORMS)) expect(await read(change(sample)), form).toEqual(clean);
});

describe("a file of params or mocks", () => {
  const padded = (json: string, size: number) => json.padEnd(size, " ");

  test.for([0, 20_000, MAX_SOURCE_BYTES + 1])(
    "of %d bytes refuses a repeated key and a rounded number",
    async (size) => {
      expect((await refusal(dataOf(padded('{"a":{"b":1,"b":2}}', size)))).message).toContain("appears twice");
      expect((await refusal(dataOf(padded('{"a":9007199254740993}', size)))).message).toMatch(/lose digits|exactly/);
      expect(await dataOf(padded('{"a:\\\\":"\\":","b":[{}]}', size))).toEqual({ "a:\\": '":', b: [{}] });
    },
  );

  test("may be YAML, or JSON with a last comma, up to the limit for a source file", async () => {
    expect(await dataOf(padded('{ "a": 1, }', MAX_SOURCE_BYTES))).toEqual({ a: 1 });
    expect((await refusal(dataOf(padded('{ "a": 1, }', MAX_SOURCE_BYTES + 1)))).hint).toContain("plain JSON");
  });

  test("may be JSON up to the limit for a result", async () => {
    const ofSize = (size: number) => Buffer.alloc(size, " ").fill("{}", 0, 2);
    expect(await dataOf(ofSize(MAX_RESULT_BYTES))).toEqual({});
    expect((await refusal(dataOf(ofSize(MAX_RESULT_BYTES + 1)))).message).toContain("limit of 64 MiB");
  });
});

test.for([
  ['A=1\nB="open\nC=3', "Line 2 .* does not close"],
  ['A="open\nB="x"', "Line 1 .* does not close"],
  ['A="x" y', "Line 1 .* does not close"],
  ["A=“pasted”", "Line 1 .* curly quotes"],
  ['A="one\ntwo"\ntwo', "Line 3 .* not NAME=value"],
  ["```\nA=1", "Line 1 .* not NAME=value"],
])("the env file %j is refused", ([text = "", says = ""]) => {
  expect(envOf(text).errors).toEqual([expect.stringMatching(says)]);
});

test("an env file keeps inner quotes, a last backslash and any name", () => {
  expect(envOf('A="{"a":"b"}"\nB=\'C:\\dir\\\'\n__proto__=x').variables).toEqual([
    ["A", '{"a":"b"}'],
    ["B", "C:\\dir\\"],
    ["__proto__", "x"],
  ]);
});

import { parse as parseWithDotenv } from "dotenv";
import fc from "fast-check";
import { afterEach, expect, test } from "vitest";
import { formatDuration, parseDuration } from "../../src/base/duration.ts";
import { PawlError } from "../../src/base/errors.ts";
import { readResult, withoutThinking } from "../../src/engines/reply.ts";
import { readVerdict } from "../../src/engines/verdict.ts";
import { contentOf } from "../../src/library/content.ts";
import { findSection } from "../../src/library/headings.ts";
import { parseRef } from "../../src/library/refs.ts";
import { parseSource } from "../../src/library/share/source.ts";
import { specViolationsOf } from "../../src/library/specification.ts";
import { paramsFromText, resolveParams } from "../../src/plan/params.ts";
import { parseReference } from "../../src/plan/reference.ts";
import { Report } from "../../src/plan/report.ts";
import { SourceFile } from "../../src/plan/source.ts";
import { readSections, splitMarkdown } from "../../src/plan/syntax/sections.ts";
import { parseYaml } from "../../src/plan/syntax/yaml.ts";
import { readData } from "../../src/project/data.ts";
import { parseDotenv } from "../../src/secrets/dotenv.ts";
import { project } from "../plan/project.ts";
import { RUNS } from "./support.ts";

afterEach(() => expect(Object.keys(Object.prototype)).toEqual([]));

const source = () => new SourceFile("f", new Report());
const PARAMS = { name: "w", params: { p: { schema: { type: "array", items: { type: "number" } }, required: false } } };

/** Each parser of text, and the pieces that mean something to it, with `|` between them. */
const PARSERS: Record<string, [(text: string) => unknown, string]> = {
  sections: [
    (text) => readSections(splitMarkdown(text), new Set(["a"]), source()),
    "---\n|## a\n|### gate\n|#|`|```|~~~|- |1. |gate|:|*|>",
  ],
  yaml: [(text) => parseYaml(text, source()), "a: |- |? |[|]|{|}|,|&a |*a|!|\"|'|#|---\n|__proto__: |1e9|\\|>|\t"],
  references: [parseReference, "steps.a.output|params.p|item|.|.a|[0]|[|]|0|__proto__"],
  durations: [parseDuration, "1|0|.|s|ms|h|days|-|e"],
  frontmatter: [
    (text) => [contentOf("skills/s", text), contentOf("scripts/s", text), specViolationsOf(text, "s/SKILL.md", "f")],
    "---\n|name:|tags: |__proto__: |[|{|\"|'|>|- |#|*|&a |*a|//|a",
  ],
  headings: [(text) => findSection(text, "b", "ref"), "# a\n|#|`|~|-|_|a"],
  refs: [parseRef, "a|//|/|#|.|\u00e9|skills/"],
  "bundle sources": [(text) => parseSource(text, "/nowhere"), "https://|://|github:|npm:|a|@|:|/|#|.|?|&|-|.git"],
  params: [
    (value) => resolveParams(PARAMS, paramsFromText(PARAMS, [{ name: "p", value }])),
    '[|]|{|}|"|,|1|e|-|"__proto__":|null|://|sk-|eyJ',
  ],
  "env files": [parseDotenv, "A|=|A=|: |export |\"|'|`|\\|#|“|__proto__"],
  replies: [
    (text) => [readVerdict(withoutThinking(text)), readResult(text, { type: "object" })],
    '<think>|</think>|```|json|{|}|[|"complete":|true|"|\\|1|"__proto__":',
  ],
};

function piecesOf(list: string) {
  return [...list.split("|"), " ", "\n", "\r", "\0", "\u2028", "\ud800"];
}

function onlyPawlError(error: unknown) {
  if (!(error instanceof PawlError)) throw error;
}

function attempt(parse: (text: string) => unknown, text: string) {
  try {
    parse(text);
  } catch (error) {
    onlyPawlError(error);
  }
}

test.for(Object.entries(PARSERS))("%s: any text gives an answer or a PawlError", ([, [parse, list]]) => {
  const text = fc.string({ unit: fc.constantFrom(...piecesOf(list)), maxLength: 30, size: "max" });
  fc.assert(
    fc.property(text, (each) => attempt(parse, each)),
    RUNS(500),
  );
});

test.for(Object.entries(PARSERS))("%s: a long run of any piece takes little CPU time", ([, [parse, list]]) => {
  const pieces = piecesOf(list);
  // At this length linear work takes hundredths of a second, and quadratic work many seconds.
  for (const [index, piece] of pieces.entries()) {
    const text = `${pieces[0]}${piece.repeat(150_000 / piece.length)}${pieces[(index + 1) % pieces.length]}!`;
    const before = process.cpuUsage();
    attempt(parse, text);
    expect(process.cpuUsage(before).user / 1e6, JSON.stringify(piece)).toBeLessThan(4);
  }
});

test("an env file that has no flaw gives what dotenv gives", () => {
  const value = fc.string({ unit: fc.constantFrom(..."a \"'`#=\n\\n$".split("")), maxLength: 6 });
  const line = fc
    .tuple(fc.constantFrom("A=", "export B = ", "C: x", "# "), fc.constantFrom("", '"', "'"), value)
    .map(([lead, mark, inner]) => lead + mark + inner + mark)
    // After a backslash, dotenv may pass over a closing quote and take in the lines below.
    .filter((each) => !/\\["'`]/.test(each));
  const check = (lines: string[]) => {
    const { variables, problems } = parseDotenv(lines.join("\n"));
    fc.pre(problems.length === 0);
    expect(Object.fromEntries(variables)).toEqual(parseWithDotenv(lines.join("\n")));
  };
  fc.assert(fc.property(fc.array(line, { maxLength: 4 }), check), RUNS(1000));
});

test("a duration that Pawl prints reads back as about the same", () => {
  const check = (ms: number) => Math.abs((parseDuration(formatDuration(ms)) as number) - ms) <= ms * 0.05;
  fc.assert(fc.property(fc.nat(), check), RUNS(500));
});

test("any JSON reads the same as JSON and as YAML, and __proto__ is a key like another", () => {
  const leaf = fc.oneof(fc.integer(), fc.string({ unit: "grapheme" }), fc.boolean(), fc.constant(null));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom("__proto__", "constructor", "a: b", '"', ""), tie("value")),
    ),
  }));
  const check = (each: unknown) => {
    const json = JSON.stringify(each);
    const { cwd } = project({ json, yaml: `# not JSON\n${json}` });
    expect(["json", "yaml"].map((file) => JSON.stringify(readData(cwd, file)))).toEqual([json, json]);
  };
  fc.assert(fc.property(value, check), RUNS(60));
});

// The real parser, with every command's action taken out.
import { Command } from "commander";
import { expect, test, vi } from "vitest";
import { dispatch } from "../../src/cli/program.ts";
import { BLOCKS, PAGES, proseOf, spansOf } from "./manual.ts";

vi.mock("../../src/cli/install.ts", () => ({ VERSION: "0" }));

const { action } = Command.prototype;
const declared = new Set<Command>();
vi.spyOn(Command.prototype, "action").mockImplementation(function (this: Command) {
  declared.add(this);
  return action.call(this, () => {});
});

/** The parser's complaint, if it has one. */
function parse(line: string) {
  const words = Array.from(line.matchAll(/"(.*?)"|'(.*?)'|(\S+)/g), (match) => match[1] ?? match[2] ?? match[3]);
  return dispatch(words, { app: { useDatabase: String }, cwd: "/", out: { write() {} }, err: {} } as any).then(
    () => [],
    (error) => [`pawl ${line}: ${error.message}`],
  );
}

const complaints = async (lines: string[]) => (await Promise.all(lines.map(parse))).flat();

test("every `pawl` line in a block parses, run or not", async () => {
  const scripts = BLOCKS.filter(({ language }) => language === "sh" || language === "console");
  const lines = scripts.flatMap(({ text }) =>
    Array.from(text.matchAll(/(?:^|[(/]|[$&|:] )pawl(?:\.cjs)? (.*?)(?= +[#<>&|]|\)?$)/gm), ([, line]) => line),
  );
  expect(lines).toContain("run examples/repo-health.md");
  expect(await complaints([...lines, "status --nope"])).toEqual(["pawl status --nope: Unknown option '--nope'"]);
});

test("every `pawl` command in the text exists, with its options", async () => {
  const spans = [...PAGES, "skills/pawl-workflows/SKILL.md"].flatMap((page) => spansOf(proseOf(page)));
  const lines = spans.filter((span) => /^pawl [a-z]/.test(span)).map((span) => span.slice("pawl ".length));
  // The text may name a command without its arguments.
  expect((await complaints(lines)).filter((complaint) => !/missing|not specified/i.test(complaint))).toEqual([]);
});

test("the manual has every command", async () => {
  await parse("--help");
  const visible = [...declared].filter((command) =>
    command.parent?.createHelp().visibleCommands(command.parent).includes(command),
  );
  const table = proseOf("docs/cli.md").split("\n## ")[0];
  const listed = (table.match(/^\| `.*? \| /gm) ?? []).flatMap(spansOf).map((span) => span.split(" ")[0]);
  const top = (command: Command): string => (command.parent?.parent ? top(command.parent) : command.name());
  expect(new Set(listed)).toEqual(new Set([...visible.map(top), "help"]));

  const manual = BLOCKS.map(({ text }) => text).join("");
  const verbs = visible.filter(({ parent }) => parent?.parent).map((verb) => `pawl ${top(verb)} ${verb.name()}`);
  expect([...new Set(verbs)].filter((verb) => !manual.includes(verb))).toEqual([]);
});

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { add } from "../../src/library/operations/share/bundles.ts";
import { fillArguments } from "../../src/plan/compile/arguments.ts";
import { steps, workflow } from "../plan/project.ts";
import { library, skill } from "./support.ts";

const NO_PLACEHOLDERS = [
  "The plan is $1,500 a year, or $2.50 a seat.",
  "Raise $5M, at $1.2B. Spend $3k.",
  "Stay under $5/month, and $2 per user.",
  "A coffee costs $1.",
  "Keep the cost under $1.",
  "The budget: $3.",
  "Offer $1, $5 or $20, and then $1-2 more.",
  "A market of $1 billion",
  "Tickets are $2 each, with a $1 booking fee.",
  "We sell it for $1 and buy it back for $2.",
  "| Plan | Price |\n| Basic | $1 |\n| Plus | $2 |",
  "Expect $1-$2 in all.",
  "Call `name.replace(/(a)(b)/, '$2$1')`, then `SELECT 1 FROM t WHERE id = $1`.",
  '```sh\ncase "$1" in\n  go) run "$2";;\nesac\n```',
  '```kotlin\nval swapped = "$2 $1"\n```',
  "Run `ps | awk -F' ' '{print $1, $2}'`.",
  "```sql\nSELECT * FROM users WHERE id = $1\n```",
  '```bash\ngreet() {\n  echo "$1"\n}\n```',
];

describe("arguments", () => {
  test.each(NO_PLACEHOLDERS)("%j stays, and the arguments follow it", (text) => {
    expect(fillArguments(text, "a b c d e")).toMatchObject({ text: `${text}\n\na b c d e`, unused: [], missing: [] });
  });

  test.each([
    ["Compare $1 with $2.", "Compare a with b."],
    ["Estimate the cost of $1, at $150/hour, for $2.", "Estimate the cost of a, at $150/hour, for b."],
    ["Look under $1/src and in $2.md", "Look under a/src and in b.md"],
    [
      "See $1.\n```bash\ngh pr view $1 | awk '{print $1}'\n```",
      "See a.\n```bash\ngh pr view a | awk '{print $1}'\n```",
    ],
    ["Run !`gh pr view $1` and read `$2`.", "Run !`gh pr view a` and read `b`."],
    ["Move $0 to $1.", "Move a to b."],
    ["Review $1. The free plan is $0, and the fee is $1.", "Review a. The free plan is $0, and the fee is $1."],
    [
      "Write \\$1, \\$1.50 and \\$ARGUMENTS. Do fill \\\\$1 or \\$HOME.",
      "Write $1, $1.50 and $ARGUMENTS. Do fill \\\\a or \\$HOME.",
    ],
    ["Only the second: $2", "Only the second: b"],
    ["Charge $$1.", "Charge $a."],
    ["It costs $ARGUMENTS[0], not $5.", "It costs a, not $5."],
    ["$ARGUMENTS, for $1,000", "a b, for $1,000"],
  ])("%j is filled", (text, filled) => {
    expect(fillArguments(text, "a b").text).toBe(filled);
  });

  test("argument-hint vouches for a placeholder", () => {
    expect(fillArguments("The price is $2.", "a b", "[item] [price]").text).toBe("The price is b.");
  });

  test("a block of shell is filled only if the command vouches for it, and is otherwise named as ambiguous", () => {
    const text = '```bash\ncp "$1" "$2"\n```';
    expect(fillArguments(text, "a b")).toMatchObject({ text: `${text}\n\na b`, ambiguous: ["$1", "$2"] });
    expect(fillArguments(text, "a b", "<from> <to>")).toMatchObject({
      text: '```bash\ncp "a" "b"\n```',
      ambiguous: [],
    });
  });

  test.each([
    ['"hello world" second', "hello world|second"],
    [`'a "b"' "c \\"d\\""`, 'a "b"|c "d"'],
    ["don't won't", "don't|won't"],
    ['--title="a b" c\\ d', "--title=a b|c d"],
    ['"" C:\\temp', "|C:\\temp"],
    ['"open ended', '"open|ended'],
  ])("%s is split as a shell would, and $ARGUMENTS keeps it as typed", (given, words) => {
    expect(fillArguments("$1|$2 $ARGUMENTS", given).text).toBe(`${words} ${given}`);
  });

  test.each([", with: { arguments: one }", ""])("a placeholder with no word is warned of: %j", async (keys) => {
    const project = library({
      ".claude/commands/compare.md": "Compare $1 with $2.",
      "main.md": workflow(steps(`id: a, uses: commands/compare${keys}`)),
    });
    const [{ warnings }] = await project.check("main.md");
    expect(warnings).toMatchObject([{ message: expect.stringMatching(/gives nothing for .*\$2/) }]);
  });

  test("among any sums and code, the placeholders alone change, and arguments stay as they were typed", () => {
    const lines = fc.subarray(NO_PLACEHOLDERS).map((some) => some.join("\n"));
    const word = fc.oneof(fc.stringMatching(/^[!#-&(-~]+$/), fc.constantFrom("$1", "$&", "$ARGUMENTS"));
    const property = fc.property(lines, lines, word, (before, after, given) => {
      const { text } = fillArguments(`${before}\nReview $1 now.\n${after}`, given);
      expect(text).toBe(`${before}\nReview ${given} now.\n${after}`);
    });
    fc.assert(property, { seed: 1 });
  });

  test("a Copilot prompt is a command, whatever its line ends, and words with no place are warned of", async () => {
    const project = library({
      ".github/prompts/price.prompt.md": "\ufeff---\r\ndescription: Prices\r\n---\r\nPrice $1 at $2,000.\r\n",
      "main.md": workflow(steps("id: a, uses: commands/price, with: { arguments: tea now }")),
    });
    expect((await project.plan("main.md")).steps[0].unit.instructions).toBe("Price tea at $2,000.");
    expect((await project.check("main.md"))[0].warnings).toMatchObject([{ message: expect.stringContaining('"now"') }]);
  });
});

describe("a plugin's folders", () => {
  test("are filled in a command, in an attached skill, and in what is shown", async () => {
    const project = library({
      "../kit/plugins/p/.claude-plugin/plugin.json": "{}",
      "../kit/plugins/p/commands/git/tidy.md": "Follow ${CLAUDE_PLUGIN_ROOT}/a and $CLAUDE_PLUGIN_ROOT/b: $ARGUMENTS",
      "../kit/plugins/p/skills/sort/SKILL.md": skill(
        "sort",
        "Sorts",
        "Run ${CLAUDE_SKILL_DIR}/c in ${CLAUDE_PLUGIN_ROOT}.",
      ),
      "main.md": workflow(
        steps("id: a, uses: kit//commands/git/tidy, skills: [sort], with: { arguments: '${CLAUDE_PLUGIN_ROOT}' }"),
      ),
    });
    await add(project.caller, "../kit", {});
    const root = project.path("../kit/plugins/p");
    const { instructions } = (await project.plan("main.md")).steps[0].unit;
    expect(instructions).toContain(`Follow ${root}/a and ${root}/b: \${CLAUDE_PLUGIN_ROOT}`);
    for (const text of [instructions, project.show("skills/sort").text, (await project.curate("sorts", 500))[0].text]) {
      expect(text).toContain(`Run ${root}/skills/sort/c in ${root}.`);
    }
  });

  test("are left, with a warning, in a command that was copied out of its plugin", async () => {
    const project = library({
      ".claude/commands/tidy.md": "Follow ${CLAUDE_PLUGIN_ROOT}/a",
      "main.md": workflow(steps("id: a, uses: commands/tidy")),
    });
    expect((await project.plan("main.md")).steps[0].unit.instructions).toBe("Follow ${CLAUDE_PLUGIN_ROOT}/a");
    const [{ warnings }] = await project.check("main.md");
    expect(warnings).toMatchObject([{ message: expect.stringContaining("CLAUDE_PLUGIN_ROOT") }]);
  });
});

import { expect, test } from "vitest";
import { CHECKED, NOT_RUN } from "./exceptions.ts";
import { BLOCKS, blocksOf, PAGES } from "./manual.ts";
import { openProject, type Project } from "./project.ts";
import { Reader } from "./reader.ts";

/** What a page's text says will have happened, beyond the output that it shows. */
const OUTCOMES: Record<string, (project: Project, printed: string) => void> = {
  "docs/start.md": (_, printed) => expect(printed).toContain("interrupted"),
  "docs/format.md": ({ box }) => expect(box.read("queue.txt")).toBe(""),
  "docs/library.md": (_, printed) => expect(printed).toContain("+Run the tests."),
  "docs/guides/application.md": ({ site }) => expect(site.paths).toEqual(["/replies"]),
  "docs/guides/edit-and-rerun.md": ({ box }) => expect(box.read("report.txt")).toBe("Draft\nSigned by finance\n"),
  "docs/dashboard.md": ({ site }) => expect(site.paths).toContain("/v1/traces"),
};

const runnable = (page: string) => blocksOf(page).filter(({ name }) => !(name in NOT_RUN));

test.each(PAGES.filter((page) => runnable(page).length > 0))(
  "a reader can follow %s from top to bottom",
  async (page) => {
    const project = await openProject();
    const reader = new Reader(project);
    for (const block of runnable(page)) {
      await (CHECKED[block.name]?.(block.text, project.box) ?? reader.follow(block)).catch((error) => {
        error.message = `${page}:${block.line}: ${error.message}`;
        throw error;
      });
    }
    await reader.finish();
    OUTCOMES[page]?.(project, reader.printed);
  },
);

test("each exception names exactly one block", () => {
  const listed = Object.keys({ ...NOT_RUN, ...CHECKED });
  const named = BLOCKS.map(({ name }) => name).filter((name) => listed.includes(name));
  expect(named.sort()).toEqual(listed.sort());
});

test.each([
  ["json", "{}\n", "cannot be run"],
  ["sh", "pawl status --no-such-option\ntrue\n", "Unknown option"],
  ["sh", "true # exits 3\n", "test $code = 3"],
  ["console", "$ echo one\ntwo\n", "to be"],
  ["sh", "pawl add https://skills.invalid/a.tgz\n", "needs a stand-in"],
])("a wrong block of %s fails: %j", async (language, text, message) => {
  const reader = new Reader(await openProject());
  await expect(reader.follow({ ...BLOCKS[0], language, text, file: undefined })).rejects.toThrow(message);
});

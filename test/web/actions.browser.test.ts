// An action ends in an outcome that lasts, and never covers more than the person saw.
import { expect, test } from "vitest";
import { numbers, project, source, step } from "../flow/project.ts";
import { initGit } from "../people/support.ts";
import { appIn, skill } from "../share/support.ts";
import { sandbox } from "../support/pawl.ts";
import { useBrowser } from "./browser.ts";

const visit = useBrowser();
const REASON = "What should the next try change?";

test("a typed reason survives Esc, an answer from elsewhere and a refusal, and the refusal a reload", async () => {
  const box = project([step("ask", "echo draft", { gate: { human: true } })]);
  const { id } = await box.json("run", "w.md");
  const { page, button, told } = await visit(box, `#/runs/${id}`);

  await button("Reject").click();
  await page.getByLabel(REASON).fill("Much shorter");
  await page.keyboard.press("Escape");
  await button("Reject").click();
  expect(await page.getByLabel(REASON).inputValue()).toBe("Much shorter");

  await box.run("approve", id);
  await page.getByRole("dialog").getByText("closed elsewhere").waitFor();
  await button("Send it back").click();
  await page.getByRole("dialog").getByText("was already approved").waitFor();
  await button("Back").click();
  await page.getByText("ask@1 has been approved").waitFor();
  await page.locator("main").getByText("Much shorter").waitFor();
  await page.reload();
  await told("ask@1 was not rejected");
});

test("an approval of files that have changed is shown as void, also after a reload", async () => {
  const box = project([step("write", "echo one > a.txt", { gate: { human: true } })]);
  await initGit(box);
  const { id } = await box.json("run", "w.md");
  const { page, button } = await visit(box, `#/runs/${id}?unit=write&pane=tries`);
  await page.getByText("+one").waitFor();

  box.write({ "a.txt": "two\n" });
  await button("Approve").click();
  await page.getByText("the approval of write@1 is void").waitFor();
  await page.reload();

  await page.getByText("An earlier approval of this is void").waitFor();
  await page.getByText("A person's approval is void").waitFor();
  expect(await page.getByText("A person accepted it").count()).toBe(0);
});

test("each of many open questions can be reached, and none is called closed", async () => {
  const box = project([
    step("ask", "echo text $PAWL_ITEM", {
      map: { over: numbers(20), concurrency: 20 },
      gate: { each: true, human: true },
    }),
  ]);
  box.write({ "pawl.yaml": "workflow: { maxConcurrency: 20 }" });
  const { id } = await box.json("run", "w.md");
  const { page, button, told } = await visit(box, `#/runs/${id}`);

  await page.getByText("0 of 20 done").waitFor();
  await page.getByLabel("20 questions are open").selectOption("ask[19]@1");
  await page.locator(".evidence").getByText("text 19").waitFor();
  await box.run("approve", id, "ask[0]");
  await page.getByLabel("19 questions are open").waitFor();
  await button("Approve").click();

  await told("You approved ask[19]@1");
  expect((await box.json("questions", id)).map(({ item }: any) => Number(item))).toEqual(numbers(19).slice(1));
});

test("an open Signal dialog keeps its signal, and is refused once the run waits for another", async () => {
  const box = project(["first", "second"].map((id) => ({ id, wait: { signal: id } })));
  const { id } = await box.json("run", "w.md");
  const { page, button } = await visit(box, `#/runs/${id}`);
  await button("Signal").click();
  await page.getByLabel("Payload").fill('"for the first"');

  await box.run("signal", id, "first");
  await page.getByText("Waiting for the signal second").waitFor();
  await button("Send").click();

  await page.getByText('no longer waits for the signal "first"').waitFor();
  expect([await page.getByLabel("Name").inputValue(), (await box.json("status")).status]).toEqual(["first", "waiting"]);
});

test("the proposal that is open stays when another comes, and Accept edits its own file", async () => {
  const files = ["alpha", "beta"].map((name) => `.pawl/skills/${name}/SKILL.md`);
  const box = sandbox({ [files[0]]: skill("alpha"), [files[1]]: skill("beta") });
  const app = appIn(box);
  const propose = async (name: string) => {
    await app.feedback(`skills/${name}`, false, "It is vague");
    await app.fileDrafts((await app.gatherFeedback([])).assets, [
      { summary: `For ${name}`, text: skill(name, "Be exact.") },
    ]);
  };
  await propose("alpha");
  const { page, button, told } = await visit(box, "#/proposals");
  await page.locator("article").getByText("For alpha").waitFor();

  await propose("beta");
  await page.locator(".entries").getByText("For beta").waitFor();
  await button("Accept").click();

  await told("You accepted the proposal");
  expect(files.map((file) => box.read(file))).toEqual([skill("alpha", "Be exact."), skill("beta")]);
});

test("a conflict is shown at its unit with Skip and Force, and a landing in a terminal shows at once", async () => {
  const edit = { id: "edit", run: "echo theirs > $PAWL_ITEM", isolation: "worktree", map: { over: ["a", "b", "c"] } };
  const box = project([edit]);
  box.write({ a: "old\n", b: "old\n", c: "old\n" });
  await initGit(box);
  const { id } = await box.json("run", "w.md");
  box.write({ a: "mine\n", b: "mine\n", c: "mine\n" });
  const { page, button, told } = await visit(box, `#/runs/${id}?tab=changes`);
  const unit = (index: number) => page.getByRole("region", { name: `edit[${index}]` });

  await button("Land all").click();
  await button("Land it").click();
  await told("The work of 3 units did not land");
  await page.reload();
  await unit(0).getByRole("alert").getByText("conflict").first().waitFor();

  await unit(0).getByRole("button", { name: "Force" }).click();
  await button("Force it").click();
  await unit(1).getByRole("button", { name: "Skip" }).click();
  await button("Skip it").click();
  await unit(1).getByText("skipped").waitFor();
  await box.run("land", id, "edit[2]", "--skip");
  await unit(2).getByText("skipped").waitFor();
  expect([await unit(2).getByRole("alert").count(), box.read("a"), box.read("b")]).toEqual([
    0,
    expect.stringContaining("<<<<<<<"),
    "mine\n",
  ]);
});

test("a rerun whose preview is out of date is refused, and the preview is made true", async () => {
  const box = project({ workspace: "none", steps: [step("keep"), step("old")] });
  const { id } = await box.json("run", "w.md");
  const { page, button, told } = await visit(box, `#/runs/${id}`);
  await button("Rerun").click();
  await page.locator("dialog tr", { hasText: "old" }).getByText("reuse", { exact: true }).waitFor();

  box.write({ "w.md": source({ workspace: "none", steps: [step("keep"), step("new")] }) });
  await button("Start the rerun").click();
  await page.getByText("have changed since this preview").waitFor();
  await page.locator("dialog tr", { hasText: "new" }).getByText("run", { exact: true }).waitFor();
  expect(await page.locator("dialog option").allTextContents()).toEqual(["What has changed or failed", "keep", "new"]);
  expect(box.lines("ran")).toEqual(["keep", "old"]);

  await button("Start the rerun").click();
  await told("You started this rerun");
  await page.locator(".node.completed", { hasText: "new" }).waitFor();
});

test("files are rewound to a step, and that is undone", async () => {
  const box = project([step("first", "echo one > a.txt"), step("second", "echo two > a.txt")]);
  await initGit(box);
  const { id } = await box.json("run", "w.md");
  const { page, button, told } = await visit(box, `#/runs/${id}?unit=first`);

  await button("Rewind to first").click();
  await button("Put the files back").click();
  await told("You put back 1 file");
  expect(box.read("a.txt")).toBe("one\n");

  await button("Rewind").click();
  await page
    .getByLabel("Put the files back as they were")
    .selectOption({ label: "Before the last rewind, to undo it" });
  await button("Put the files back").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(box.read("a.txt")).toBe("two\n");
});

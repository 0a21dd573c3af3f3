// What a person reads on the dashboard is whole, and is where the address says.
import { expect, test } from "vitest";
import { fromRun, HOLD, numbers, project, source, step, useModel } from "../flow/project.ts";
import { initGit } from "../people/support.ts";
import { skill } from "../share/support.ts";
import { sandbox } from "../support/pawl.ts";
import { useBrowser } from "./browser.ts";

const visit = useBrowser();

test("each of three tries has its prompt, result, diff and verdict, and a check that rejected has no tick", async () => {
  const gate = {
    run: `echo check >> ../ran; [ $(wc -l < ../ran) = 3 ] || { echo "not yet $(wc -l < ../ran)"; exit 1; }`,
    max_loops: 3,
  };
  const edit = step("edit", "wc -l < ran >> made.txt", { gate: { run: "grep -q 3 made.txt", max_loops: 3 } });
  const box = project([{ id: "write", gate }, edit], {}, "## write\nWrite it.\n");
  await useModel(box, ({ index }) => `draft ${index + 1}`);
  await initGit(box);
  const { id } = await box.json("run", "w.md");
  const { page } = await visit(box, `#/runs/${id}?unit=write&pane=tries`);
  const second = page.getByRole("region", { name: "Try 2" });

  for (const part of ["Prompt", "Result"]) await second.getByText(part, { exact: true }).click();
  await second.locator(".part pre", { hasText: /Write it.*not yet 1/s }).waitFor();
  await second.getByText("draft 2").waitFor();
  await second.getByText("The gate's command rejected it").waitFor();
  const icon = (name: string) =>
    page.locator(".attempts li", { hasText: name }).getByRole("img").getAttribute("aria-label");
  expect([await icon("write@2/check"), await icon("write@3/check")]).toEqual(["failed", "completed"]);

  await page.locator(".node", { hasText: "edit" }).click();
  await page.getByRole("heading", { name: "edit@2" }).waitFor();
  await second.getByText("Diff", { exact: true }).click();
  expect(await second.locator(".added").textContent()).toBe("+2\n");
});

test("the panel names a child's unit by its path, and the tree follows the address", async () => {
  const each = { id: "each", map: { over: ["north", "south"] }, uses: "./child.md" };
  const box = project([each]);
  box.write({ "child.md": source([{ id: "work" }], "## work\nWork.\n") });
  await useModel(box, () => "done");
  const { id } = await box.json("run", "w.md");
  const { page } = await visit(box, `#/runs/${id}?unit=each[0]`);
  const openChild = (name: string) => page.locator(".child > h3", { hasText: name }).waitFor();
  const path = (text: string) => page.getByRole("navigation", { name: "Path" }).getByText(text).waitFor();

  await page.locator(".panel").getByText("15 tokens").waitFor();
  await page.locator(".child .node", { hasText: "work" }).click();
  await path("each[0] · north");
  await page.locator("canvas").click({ position: { x: 34, y: 10 } });
  await openChild("south");

  await page.goBack();
  await Promise.all([openChild("north"), path("each[0] · north")]);
  await page.reload();
  await Promise.all([openChild("north"), path("each[0] · north")]);
  await page.keyboard.press("Escape");
  await page.locator(".panel").waitFor({ state: "detached" });
  await openChild("north");
});

test("failures that were let pass show on the step, the run and its row, and each can be told apart and reached", async () => {
  const folder = "a/very/long/path/".repeat(8);
  const over = numbers(40).map((n) => ({ kind: "file", path: `${folder}${n % 2 ? "bad" : "good"}-${n}.ts`, size: 7 }));
  const box = project([{ id: "each", run: 'echo "$PAWL_ITEM" | grep -q good', map: { over }, on_error: "continue" }]);
  await box.run("run", "w.md");
  const { page, button, link } = await visit(box);

  await page.locator("tr", { hasText: "completed" }).getByText("20 failed").waitFor();
  await link("w").click();
  await page.locator("h1 + [role=status]").getByText("20 failed").waitFor();
  await page.locator(".node", { hasText: "20 failed" }).getByRole("img", { name: "completed with failures" }).waitFor();
  await button("Show more failures (8)").click();
  await page.locator(".list a", { hasText: "bad-39.ts" }).click();
  expect(new Set(await page.locator(".list a strong").allTextContents()).size).toBe(20);
  await link("Item").click();
  await page.locator(".panel pre", { hasText: `"path": "${folder}bad-39.ts"` }).waitFor();
});

test("every file of a very large diff is listed and can be read, in a question and in the work to land", async () => {
  const run = "seq 1 50000 > big.txt; echo first > one.txt; echo second > two.txt";
  const box = project([{ id: "edit", run, isolation: "worktree", gate: { human: true } }]);
  await initGit(box);
  const { id } = await box.json("run", "w.md");
  const { page, button } = await visit(box, `#/runs/${id}?tab=changes`);
  const evidence = page.locator(".evidence");

  await evidence.getByText("+second").waitFor();
  expect(await evidence.locator("summary code").allTextContents()).toEqual(["big.txt", "one.txt", "two.txt"]);
  await evidence.getByText("big.txt").click();
  await evidence.locator(".added", { hasText: "+20000" }).waitFor();
  await button("Read on").click();
  await evidence.locator(".added", { hasText: "+50000" }).waitFor();
  await page.getByRole("region", { name: "edit" }).getByText("3 files", { exact: true }).waitFor();
});

test("a diff that is being read stays as it is until its reader asks for the latest", async () => {
  const box = project([step("edit", `echo early > a.txt; ${HOLD}; echo late > a.txt`)]);
  await initGit(box, "ran\ngo\n");
  const { id } = await box.json("run", "w.md", "--detach");
  const { page, button } = await visit(box, `#/runs/${id}?unit=edit&pane=diff`);
  await page.getByText("+early").waitFor();

  box.write({ go: "" });
  await button("Show the latest").waitFor();
  expect(await page.locator(".added").textContent()).toBe("+early\n");
  await button("Show the latest").click();
  await page.getByText("+late").waitFor();
});

test("the library can be browsed, no typed letter is lost, and a far hit opens in view with its other files", async () => {
  const skills = numbers(30).map((n) => [
    `.pawl/skills/review-${n}/SKILL.md`,
    skill(`review-${n}`, `Topic${n} `.repeat(9)),
  ]);
  const box = sandbox({
    ...Object.fromEntries(skills),
    ".pawl/skills/review-0/notes.md": "Inner notes",
    ".pawl/commands/it's.md": "Go.",
  });
  const { page, link } = await visit(box, "#/library");

  await link("command 1").click();
  await page.locator(".entries a", { hasText: "it's" }).click();
  await page.locator(".command", { hasText: /pawl show '.*it'\\''s'/ }).waitFor();

  // Each pause is about as long as the one after which the box is searched.
  for (const [index, key] of [..."review topic"].entries())
    await page.getByRole("searchbox").pressSequentially(key, { delay: 140 + 4 * index });
  expect(await page.getByRole("searchbox").inputValue()).toBe("review topic");
  await page.getByRole("searchbox").fill("review");
  await page.waitForURL(/q=review(&|$)/);
  await page.locator(".entries a").nth(20).click();
  const { y } = (await page.locator("article h2", { hasText: "review-" }).boundingBox()) as { y: number };
  expect(y > 0 && y < 900).toBe(true);

  await page.locator(".entries a", { hasText: "review-0" }).click();
  await page.getByLabel("1 other file").selectOption("notes.md");
  await page.getByText("Inner notes").waitFor();
});

test("many pages at once all load their panels", async () => {
  const box = project([step("hold", `echo at-work; ${HOLD}`)]);
  const { id } = await box.json("run", "w.md", "--detach");
  const { page, ui } = await visit(box, `#/runs/${id}?unit=hold`);
  await page.getByRole("log").getByText("at-work").waitFor();

  for (const _ of numbers(5)) {
    const other = await page.context().newPage();
    await other.goto(`${ui.url.origin}/#/runs/${id}?unit=hold`);
    await other.getByRole("log").getByText("at-work").waitFor();
  }
  expect(page.context().pages()).toHaveLength(6);
});

test("the runs are counted and found by date, alike projects differ, and signals and unlanded work are on top", async () => {
  const edit = { id: "edit", run: "echo $PAWL_ITEM > $PAWL_ITEM.txt", isolation: "worktree", map: { over: ["north"] } };
  const box = sandbox({
    "one/app/w.md": source([{ id: "wait", wait: { signal: "ready" } }]),
    "two/app/w.md": source([edit]),
  });
  for (const cwd of ["one/app", "two/app"])
    await box.sh("git init -q && git add -A && git commit -qm first && pawl run w.md", { cwd });
  const { page } = await visit(box);

  await page.getByRole("heading", { name: "Runs 2" }).waitFor();
  for (const name of ["one/app", "two/app"]) await page.getByRole("cell", { name }).waitFor();
  await page.getByText("Waiting for the signal ready").waitFor();
  await page.getByLabel("to", { exact: true }).fill("2001-01-01");
  await page.getByText("No run fits these filters").waitFor();
  await page.getByLabel("to", { exact: true }).fill("2999-01-01");
  await page.getByRole("heading", { name: "Runs 2" }).waitFor();

  await page.getByText("The work of edit[0] has yet to land").click();
  await page.getByRole("heading", { name: "north" }).waitFor();
});

/** Runs in the page. Gives each visible text whose contrast with what is behind it is under 4.5:1. */
function faintTexts() {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {
    willReadFrequently: true,
  }) as OffscreenCanvasRenderingContext2D;
  const lightOf = (colours: string[]) => {
    for (const colour of colours) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const hasText = (element: Element) =>
    [...element.childNodes].some((node) => node.nodeType === 3 && node.textContent?.trim());
  const shown = [...document.body.querySelectorAll("*")].filter(
    (each) => hasText(each) && each.checkVisibility() && !each.closest(":disabled"),
  );
  return shown.flatMap((element) => {
    const behind: string[] = [];
    for (let at: Element | null = element; at; at = at.parentElement)
      behind.unshift(getComputedStyle(at).backgroundColor);
    const lights = [lightOf(behind), lightOf([...behind, getComputedStyle(element).color])];
    const ratio = Math.max(...lights) / Math.min(...lights);
    return ratio < 4.5 ? [`${element.textContent} ${ratio.toFixed(2)}`] : [];
  });
}

test("all text has a contrast of 4.5:1, light and dark", async () => {
  const box = project([
    step("each", "echo warning >&2; [ $PAWL_ITEM = a ]", { map: { over: ["a", "b"] }, on_error: "continue" }),
    step("edit", `echo new > old.txt; echo oops >&2; ${fromRun(2)}`, { retry: { max: 1 }, gate: { human: true } }),
    step("later"),
  ]);
  box.write({ "old.txt": "old\n", ".pawl/skills/review/SKILL.md": skill("review") });
  await initGit(box);
  const { id } = await box.json("run", "w.md");
  const { page, ui, button } = await visit(box);
  const views = [
    ["", "Waiting for you"],
    [`runs/${id}?unit=edit`, "oops"],
    [`runs/${id}?tab=timeline&unit=edit&pane=tries`, "Pause before the retry"],
    [`runs/${id}?tab=changes`, "The run's folder"],
    ["library?ref=skills/review", "Do it well."],
  ];

  for (const [hash, text] of views) {
    await page.goto(`${ui.url.origin}/#/${hash}`);
    await page.getByText(text).first().waitFor();
    for (const _ of ["one theme", "the other"]) {
      expect(await page.evaluate(faintTexts)).toEqual([]);
      await button("Switch theme").click();
    }
  }
});

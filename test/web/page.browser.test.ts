import { expect, onTestFinished, test } from "vitest";
import { app } from "../api/support.ts";
import { awaits, HOLD, numbers, project, step, useAgent } from "../flow/project.ts";
import { initGit } from "../people/support.ts";
import { appIn, skill } from "../share/support.ts";
import { sandbox, until } from "../support/pawl.ts";
import { startPostgres } from "../support/postgres.ts";
import { useBrowser } from "./browser.ts";
import { reaches, startUi } from "./support.ts";

const visit = useBrowser();

test("a run is watched live, from the empty list to its child and its agent's tool calls", async () => {
  const box = project(
    [{ id: "fix" }, { id: "inner", uses: "./child.md" }],
    { child: [step("deep", awaits("more"))] },
    "## fix\nFix the parser.\n",
  );
  const call = { type: "tool_use", name: "Bash", input: { command: "npm test" } };
  const line = JSON.stringify({ type: "assistant", session_id: "s", message: { id: "m", content: [call] } });
  useAgent(box, `echo '${line}'; ${HOLD}; finish "It is mended"`);
  const { page, link, shows } = await visit(box);
  await page.getByText("No runs yet").waitFor();

  await box.run("run", "w.md", "--detach");
  await link("w").click();
  await page.locator(".node.running", { hasText: "fix" }).click();
  await page.locator("[role=log] mark", { hasText: "npm test" }).waitFor();
  box.write({ go: "" });
  await page.getByRole("log").getByText("It is mended").waitFor();
  await link("Prompt").click();
  await page.getByText("Fix the parser.").waitFor();

  await page.locator("summary", { hasText: "inner" }).click();
  await page.locator(".child .node.running", { hasText: "deep" }).waitFor();
  box.write({ more: "" });
  await page.locator(".child .node.completed").waitFor();
  await shows("completed");
  await page.keyboard.press("2");
  await page.getByText("fix → inner").waitFor();
});

test("a gate is rejected with a reason and then approved, and a signal is sent", async () => {
  const write = 'cat "$PAWL_CONTEXT" > note.txt; echo draft';
  const box = project([
    step("write", write, { gate: { human: "Publish it?" } }),
    { id: "wait", wait: { signal: "ready" } },
    step("publish"),
  ]);
  await initGit(box);
  await box.run("run", "w.md");
  const { page, button, shows } = await visit(box);

  await page.getByRole("region", { name: "Waiting for you" }).getByText("Publish it?").click();
  await button("Reject").click();
  await page.getByLabel("What should the next try change?").fill("Shorter, please");
  await button("Send it back").click();
  await button("Read the next").click();
  await page.locator(".diff .added", { hasText: "Shorter, please" }).waitFor();
  box.write({ "late.txt": "late" });
  await button("Approve").click();
  await page.getByText("the approval of write@2 is void").waitFor();
  await button("Read the next").click();
  await page.locator(".diff .added", { hasText: "+late" }).waitFor();
  await button("Approve").click();
  await button("Signal").click();
  await page.getByLabel("Payload").fill("yes");
  await button("Send").click();
  await page.getByText("payload is not JSON").waitFor();
  await page.getByLabel("Payload").fill('"yes"');
  await button("Send").click();

  await shows("completed");
  expect(box.lines("ran")).toEqual(["write", "write", "publish"]);
  expect((await box.json("status")).steps[1].output).toBe("yes");
});

test("a question that is closed gives way to the next only when asked, by keyboard too", async () => {
  const box = project([
    step("ask", "echo text $PAWL_ITEM", { map: { over: ["a", "b", "c"] }, gate: { each: true, human: true } }),
  ]);
  const { id } = await box.json("run", "w.md");
  const { page, button } = await visit(box, `#/runs/${id}`);
  const name = await page.getByLabel("3 questions are open").inputValue();

  await box.run("approve", id, name);
  await page.getByText(`${name} has been approved`).waitFor();
  expect(await button("Approve").count()).toBe(0);

  await button("Read the next").press("Enter");
  await page.locator(".evidence:focus pre").waitFor();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await button("Read the next").waitFor();
  expect(await box.run("approve", id)).toMatchObject({ code: 0 });
});

test("a database that goes away is said, and the page catches up when it is back", async () => {
  const cluster = await startPostgres();
  onTestFinished(cluster.stop);
  const box = project([{ id: "wait", wait: { signal: "go" } }]);
  box.env.PAWL_DATABASE_URL = cluster.url;
  const { id } = await box.json("run", "w.md");
  const { page, shows } = await visit(box, `#/runs/${id}`);
  await shows("waiting");

  await cluster.halt();
  await page.getByText("The database is not answering").waitFor();
  await cluster.start();
  await box.run("signal", id, "go");

  await shows("completed");
  await page.getByRole("alert").waitFor({ state: "detached" });
});

test("a run is canceled, resumed, and run again from a step", async () => {
  const box = project([step("first"), step("hold", `echo $$ > pid; ${HOLD}`)]);
  const { id } = await box.json("run", "w.md", "--detach");
  const { page, button, shows } = await visit(box, `#/runs/${id.slice(0, 6)}`);
  const pid = Number(await until(() => box.lines("pid")[0]));

  await button("Cancel").click();
  await button("Cancel the run").click();
  await shows("canceled");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(box.processes()).not.toContain(pid);

  box.write({ go: "" });
  await button("Resume").click();
  await button("Resume the run").click();
  await shows("completed");
  await page.locator(".node", { hasText: "hold" }).click();
  await button("Rerun from hold").click();
  await button("Start the rerun").click();
  await page.locator(".node", { hasText: "reused" }).waitFor();
  await shows("completed");
  expect(box.lines("ran")).toEqual(["first", "hold", "hold", "hold"]);
});

test("a map of 10,000 items is one canvas, in which the mouse and the keys reach any item", async () => {
  const each = { id: "each", map: { over: "params.items", concurrency: 16 }, on_error: "continue" };
  const box = project({
    params: { items: { type: "array" } },
    steps: [{ ...each, run: "echo item $PAWL_ITEM; [ $PAWL_ITEM != 7777 ]" }],
  });
  box.write({ "items.json": JSON.stringify({ items: numbers(10_000) }) });
  const { id } = await box.json("run", "w.md", "--params", "items.json", "--detach");
  const { page, button } = await visit(box, `#/runs/${id}`);

  await page.getByText("10,000 of 10,000 done · 1 failed").waitFor({ timeout: 280_000 });
  expect(await page.locator("*").count()).toBeLessThan(300);
  await button("1 failed").click();
  await page.getByRole("log").getByText("item 7777").waitFor();
  await page.locator("canvas").press("End");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Enter");
  await page.getByRole("log").getByText("item 9998").waitFor();
  await page.locator("canvas").press("Home");
  await page.locator("canvas").click({ position: { x: 10, y: 3 } });
  await page.getByRole("log").getByText("item 1", { exact: true }).waitFor();
}, 300_000);

test("markup in what a unit prints, returns or is named by stays text", async () => {
  const markup = '<script>document.title="ran"</script><img src=x onerror="document.title=`ran`">';
  const box = project([
    step("say", 'echo "$PAWL_ITEM"', { map: { over: [markup] }, gate: { each: true, human: markup } }),
  ]);
  const { id } = await box.json("run", "w.md");
  const { page, link } = await visit(box, `#/runs/${id}?unit=say[0]`);

  await page.getByRole("log").getByText(markup).waitFor();
  await link("Result").click();
  await page.locator(".panel .text:not(.log)").getByText(markup).waitFor();
  await page.locator(".evidence").getByText(markup).waitFor();

  expect(await page.locator(".notice h3").textContent()).toBe(markup);
  expect([await page.locator("main :is(script, img)").count(), await page.title()]).toEqual([0, "w · waiting · Pawl"]);
});

test("work from a worktree is read and landed", async () => {
  const box = project([{ id: "edit", run: "echo new > made.txt", isolation: "worktree" }]);
  await initGit(box);
  const { id } = await box.json("run", "w.md");
  const { page, button } = await visit(box, `#/runs/${id}?tab=changes&unit=edit&pane=diff`);

  await page.locator(".panel .added", { hasText: "+new" }).waitFor();
  expect(box.exists("made.txt")).toBe(false);
  await button("Land all").click();
  await button("Land it").click();

  await page.getByText("landed", { exact: true }).waitFor();
  expect(box.read("made.txt")).toBe("new\n");
});

test("the library is searched, and a proposal is accepted", async () => {
  const [file, better] = [".pawl/skills/review/SKILL.md", skill("review", "Run the tests.")];
  const box = sandbox({ [file]: skill("review") });
  const app = appIn(box);
  await app.feedback("skills/review", false, "It skips the tests");
  await app.fileDrafts((await app.gatherFeedback([])).assets, [{ summary: "Says to test", text: better }]);
  const { page, button, link } = await visit(box, "#/library");

  await page.getByRole("searchbox").fill("review");
  await page.waitForURL(/q=review/);
  await page.locator(".entries a").first().click();
  await page.locator("article").getByText("Do it well.").waitFor();
  await link("Proposals").click();
  await page.locator(".added", { hasText: "Run the tests." }).waitFor();
  await button("Accept").click();

  await button("Revert").waitFor();
  expect(box.read(file)).toBe(better);
});

test("the token leaves the address, a lost server is said, and a new start's link mends the old tab", async () => {
  const box = project([step("hold", HOLD)]);
  const { id } = await box.json("run", "w.md", "--detach");
  const { ui, page, shows } = await visit(box, `#/runs/${id}`);
  await shows("running");
  expect([page.url(), await page.context().cookies()]).toEqual([`${ui.url.origin}/#/runs/${id}`, []]);
  await page.reload();
  await shows("running");

  await ui.process.kill("SIGTERM");
  await page.getByText("Connection lost").waitFor();
  box.write({ go: "" });
  await reaches(box, id, "completed");
  const again = await startUi(box, "--port", ui.url.port);
  await page.getByText("This page needs its link").waitFor();
  const other = await page.context().newPage();
  await other.goto(again.url.href);

  await shows("completed");
});

test("an item that a worker is doing has its live log", async () => {
  const box = project([step("each", `echo at-work; ${HOLD}`, { map: { over: ["x"], queue: "default" } })]);
  box.start("worker");
  const { id } = await box.json("run", "w.md", "--queue", "default", "--detach");
  await until(() => box.lines("ran").length > 0);

  const { page, shows } = await visit(box, `#/runs/${id}?unit=each[0]`);

  await page.getByRole("log").getByText("at-work").waitFor();
  box.write({ go: "" });
  await shows("completed");
});

test("the commands that the page suggests name the application's database", async () => {
  const { box, printed } = app(`print((await (await open({ database: "app.db" })).start({ name: "mail" })).id);`);
  const { page } = await visit(box, `#/runs/${await printed()}`, "--database", "app.db");
  await page.getByText(`pawl worker --database ${box.path("app.db")} <module> --queue default`).waitFor();
});

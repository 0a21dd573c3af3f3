import { expect, test } from "vitest";
import { HOLD, project, step, useModel } from "../flow/project.ts";
import { initGit } from "../people/support.ts";
import { until } from "../support/pawl.ts";
import { reaches, startUi } from "../web/support.ts";

const over = ["a", "b", "c"];

test("items that wait for a person are not done", async () => {
  const box = project([step("ask", "true", { map: { over }, gate: { each: true, human: true } })]);
  const [{ id, steps }, ui] = await Promise.all([box.json("run", "w.md"), startUi(box)]);

  expect([steps[0].items.done, (await ui.frame(id)).steps[0].items]).toMatchObject([0, { done: 0, states: "w3" }]);
});

test.each(["a sleep", "a rate limit"])(
  "a run that a process holds through %s is waiting in every list",
  async (wait) => {
    const box =
      wait === "a sleep" ? project([{ id: "nap", wait: "1h" }]) : project([{ id: "ask" }], {}, "## ask\nHello.\n");
    await useModel(box, () => ({ status: 429, error: "Slow down", headers: { "retry-after": "600" } }));
    const [{ id }, ui] = await Promise.all([box.json("run", "w.md", "--detach"), startUi(box)]);
    await reaches(box, id, "waiting");

    const lists = async (status: string) => [
      await box.json("list", "--status", status),
      (await ui.call("runs", { status })).runs,
    ];
    expect(await lists("waiting")).toMatchObject(Array(2).fill([{ id, status: "waiting" }]));
    expect(await lists("running")).toEqual([[], []]);
  },
);

test("queued items that no worker has taken are pending", async () => {
  const box = project([step("each", HOLD, { map: { over, queue: "default", concurrency: 2 } })]);
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md", "--detach"), startUi(box)]);
  const states = async () => (await ui.frame(id)).steps[0].items?.states;

  await until(async () => (await box.json("status", id)).unserved);
  expect([await states(), (await ui.call("unit", { run: id, unit: "each[0]" })).status]).toEqual(["p3", "pending"]);
  box.start("worker");
  await until(async () => (await states()) === "r2p");
});

test("the items that were in flight at a kill are interrupted", async () => {
  const box = project([step("each", HOLD, { map: { over, concurrency: 2 } })]);
  const [running, ui] = [box.start("run", "w.md"), await startUi(box)];
  const { id } = await until(
    async () => (await box.json("status")).steps?.[0].active?.length === 2 && box.json("status"),
  );

  await running.kill("SIGKILL");

  expect((await ui.frame(id)).steps[0]).toMatchObject({ status: "interrupted", items: { states: "i2p" } });
  expect((await ui.call("unit", { run: id, unit: "each[1]" })).tries[0].attempts).toMatchObject([
    { status: "interrupted" },
  ]);
});

test("`tries` prints what each try was sent, gave and changed, with no secret, and a map stores its common text once", async () => {
  // The prompt quotes the gate's command, so the command must not contain the feedback as it is printed.
  const gate = { each: true, run: 'grep -q second "$PAWL_CONTEXT" || { echo Try "again"; exit 1; }', max_loops: 2 };
  const edit = {
    id: "edit",
    run: "echo 1 >> tried.txt",
    isolation: "worktree",
    gate: { run: "[ $(wc -l < tried.txt) = 2 ]", max_loops: 2 },
  };
  const body = `## ask\nUse made-up-secret. ${"Be careful. ".repeat(2000)}\n`;
  const box = project([{ id: "ask", map: { over }, gate }, edit], {}, body);
  box.env.DEPLOY_TOKEN = "made-up-secret";
  const model = await useModel(box, ({ text }) => (text.includes("Try again") ? "second" : "first"));
  await initGit(box);
  const { id } = await box.json("run", "w.md");

  const tries = await box.json("tries", id, "ask[1]");

  const sent = model.requests.map(({ body }) => body.messages.at(-1).content.replace("made-up-secret", "[redacted]"));
  expect(sent).toEqual(expect.arrayContaining(tries.map(({ prompts }: any) => prompts[0].text)));
  expect(tries).toMatchObject([
    {
      name: "ask[1]",
      result: "first",
      verdicts: [{ by: "command", passed: false, feedback: expect.stringContaining("Try again") }],
    },
    { name: "ask[1]@2", result: "second", verdicts: [{ by: "command", passed: true }] },
  ]);
  expect((await box.run("tries", "ask[1]")).stdout).toMatch(
    /ask\[1\]: prompt.*first.*not passed.*Try again.*ask\[1\]@2: result <==\nsecond/s,
  );
  expect((await box.json("tries", "edit")).map(({ diff }: any) => diff)).toEqual([
    expect.stringContaining("new file"),
    expect.stringMatching(/\n \d\n\+\d\n$/),
  ]);
  expect((await box.run("tries", "ask")).stderr).toContain("Name one of its units: ask[0], ask[1], ask[2].");
  const stored = await box.sh('cat "$PAWL_HOME"/pawl.db* | grep -a -o "Be careful" | wc -l');
  // The plan has one copy. SQLite's log may hold each page a second time.
  expect(Number(stored.stdout)).toBeLessThanOrEqual(2 * 2 * 2000);
});

test("each round, try and item of a group can be read, and a failure that was let pass has its reason", async () => {
  const second = "test -e seen || ! touch seen";
  const box = project([
    {
      id: "polish",
      repeat: { until: "test -e 2", max: 2 },
      steps: [step("edit", "echo round; test -e 1 && touch 2; touch 1")],
    },
    {
      id: "gated",
      gate: { run: second, max_loops: 2 },
      steps: [step("draft", "test -e seen && echo new || echo old")],
    },
    { id: "port", map: { over }, on_error: "continue", steps: [step("check", "echo $PAWL_ITEM; [ $PAWL_ITEM != b ]")] },
    { id: "pick", ask: "Which one?" },
  ]);
  const { id } = await box.json("run", "w.md");
  await box.run("answer", id, "The blue one");
  const printed = async (...words: string[]) => (await box.run(...words)).stdout;

  expect(await printed("logs", "polish")).toBe("==> polish#1/edit <==\nround\n==> polish#2/edit <==\nround\n");
  expect(await printed("logs", "port[1]")).toBe("==> port/check b <==\nb\n");
  expect(await box.json("tries", "gated@1/draft")).toMatchObject([{ result: "old" }]);
  expect(await box.json("tries", "gated/draft")).toMatchObject([{ result: "new" }]);
  expect(await printed("tries", "pick")).toBe(
    "==> pick: question <==\nWhich one?\n==> pick: answer <==\nThe blue one\n",
  );
  expect(await printed("status")).toMatch(
    /polish · round 2 .*gated · try 2 .*✗ check +failed[^\n]*exited with code 1/s,
  );
});

test("an item that failed because it needs a failed one is failed in its panel too", async () => {
  const items = [{ id: "api" }, { id: "ui", needs: ["api"] }];
  const box = project([
    step("each", "false", { map: { over: items, id: "id", needs: "needs" }, on_error: "continue" }),
  ]);
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md"), startUi(box)]);

  expect(await ui.call("unit", { run: id, unit: "each[1]" })).toMatchObject({
    item: "ui",
    status: "failed",
    error: { code: "NEED_FAILED" },
  });
});

test("`plan` shows conditions and cleanups, `--allow` can be repeated, and `answer` is suggested with its database", async () => {
  const box = project([
    step("server", "true", { cleanup: "echo off" }),
    step("start", "echo on"),
    { id: "pick", ask: "Which one?", when: { input: "steps.start.output", not: "off" } },
  ]);
  const { id } = await box.json("run", "w.md");

  expect((await box.run("plan", "w.md")).stdout).toMatch(/cleanup echo off.*when steps.start.output is not off/s);
  expect((await box.json("resume", id, "--allow", "ls", "--allow", "cat")).error?.code).not.toBe("USAGE");
  expect(await box.json("questions", "--database", `${box.home}/pawl.db`)).toMatchObject([
    { answer: expect.stringMatching(/^pawl answer --database /) },
  ]);
});

// The PostgreSQL project runs this file too.
import { expect, inject, test } from "vitest";
import { expandStates } from "../../src/views/dashboard/item-states.ts";
import { awaits, BROKEN, fromRun, gives, project, source, step, useModel } from "../flow/project.ts";
import { initGit } from "../people/support.ts";
import { type Sandbox, sandbox, until } from "../support/pawl.ts";
import { program, reaches, startUi } from "./support.ts";

async function onStore(box: Sandbox) {
  const cluster = inject("postgres");
  if (cluster) box.env.PAWL_DATABASE_URL = await newDatabase(cluster);
  return box;
}

async function newDatabase(cluster: string) {
  const { default: pg } = await import("pg");
  const [client, name] = [new pg.Client(cluster), `web_${crypto.randomUUID().slice(0, 8)}`];
  await client.connect();
  await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
  return new URL(name, cluster).href;
}

function lettersOf(frames: any[]) {
  return expandStates(frames.flatMap(({ steps }) => steps).findLast(({ items }) => items)?.items.states ?? "");
}

const textOf = ({ files }: any) => files.map(({ text }: any) => text).join("");

test("a live run is told in increments, which add up to the whole and go on from a cursor", async () => {
  const each = `${awaits("go$PAWL_ITEM")}; echo "printed by $PAWL_ITEM"; [ $PAWL_ITEM != b ]`;
  const box = await onStore(
    project([
      step("first"),
      step("each", each, { map: { over: ["a", "b", "c"], concurrency: 2 }, on_error: "continue" }),
    ]),
  );
  const { id } = await box.json("run", "w.md", "--detach");
  const ui = await startUi(box);
  const frames = await ui.listen("live", { runs: [{ run: id }] });
  await until(() => lettersOf(frames) === "rrp");
  const { cursor } = frames.at(-1);
  const log = await ui.listen("log", { run: id, unit: "each[1]" });

  box.write({ gob: "" });
  await until(() => lettersOf(frames) === "rfr");
  box.write({ goa: "", goc: "" });
  await until(() => frames.at(-1).head?.status === "completed" && lettersOf(frames) === "cfc");

  expect(frames[0].outline).toMatchObject([
    { id: "first", after: [] },
    { id: "each", after: ["first"], marks: ["map"] },
  ]);
  const later = await ui.listen("live", { runs: [{ run: id, cursor }] });
  expect(await until(() => later[0])).toMatchObject({
    isWhole: false,
    steps: [{ id: "each", items: { total: 3, done: 3, failed: 1 }, failures: [{ unit: "each[1]", item: "b" }] }],
  });
  expect(lettersOf([await ui.frame(id)])).toBe("cfc");
  await until(() => log.flat().length > 0);
  expect(
    log
      .flat()
      .map(({ text }) => text)
      .join(""),
  ).toBe("printed by b\n");
  expect(await ui.call("unit", { run: id, unit: "each[1]" })).toMatchObject({
    status: "failed",
    error: { code: "NON_ZERO_EXIT" },
    asked: { kind: "command", text: expect.stringContaining(each) },
  });
});

test("a unit has the prompt that its model was sent, each verdict, and its share of the tokens", async () => {
  const review = {
    id: "review",
    inputs: ["steps.list.output"],
    map: { over: "steps.list.output" },
    gate: { each: true, max_loops: 2 },
  };
  const plan = {
    params: { tone: { type: "string", default: "plain" } },
    steps: [gives("list", ["x.ts", "y.ts"]), review],
  };
  const box = await onStore(project(plan, {}, "## review\nReview it.\n### gate\nIt is exact.\n"));
  const model = await useModel(box, ({ text }) => {
    if (!text.includes("You are the judge")) return text.includes("Name the line") ? "line 4" : "vague";
    const complete = text.includes("line 4") || text.includes("(index 0)");
    return JSON.stringify({ complete, missing: [], feedback: complete ? "" : "Name the line" });
  });
  const { id, usage } = await box.json("run", "w.md");
  const ui = await startUi(box);

  const unit = await ui.call("unit", { run: id, unit: "review[1]" });

  const sent = model.requests.map(({ body }) => body.messages.at(-1).content);
  expect(sent).toEqual(
    expect.arrayContaining(unit.tries.flatMap((each: any) => each.prompts.map(({ text }: any) => text))),
  );
  expect(unit).toMatchObject({ item: "y.ts", status: "completed", result: { text: "line 4" }, usage: { tokens: 60 } });
  expect(unit.criteria).toMatchObject([{ by: "judge", text: "It is exact." }]);
  expect(unit.tries).toMatchObject([
    {
      prompts: [{ to: "unit", text: expect.not.stringContaining("Name the line") }, { to: "judge" }],
      result: { text: "vague" },
      verdicts: [{ by: "judge", passed: false, feedback: "Name the line" }],
      attempts: [{ name: "review[1]" }, { name: "review[1]/judge", status: "rejected" }],
    },
    {
      prompts: [{ to: "unit", text: expect.stringContaining("Name the line") }, { to: "judge" }],
      result: { text: "line 4" },
      verdicts: [{ by: "judge", passed: true }],
      attempts: [{ name: "review[1]@2" }, { name: "review[1]@2/judge", status: "completed" }],
    },
  ]);
  expect((await ui.frame(id)).steps.map((each: any) => each.usage.tokens)).toEqual([0, usage.tokens]);
});

test("a handler's prompt has its error, and a command is shown as written but for a secret", async () => {
  const steps = [
    { id: "send", run: "echo 'made-up-secret'; test -e mended" },
    { id: "tell", if: "always" },
  ];
  const box = await onStore(project(steps, {}, "## tell\nSay how it went.\n"));
  box.env.DEPLOY_TOKEN = "made-up-secret";
  const model = await useModel(box, () => "told");
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md"), startUi(box)]);
  const asked = async (unit: string) => {
    const { tries, asked } = await ui.call("unit", { run: id, unit });
    return (tries.at(-1).prompts[0] ?? asked).text;
  };
  const sent = () => model.requests.at(-1)?.body.messages.at(-1).content;

  expect(await asked("send")).toBe("echo '[redacted]'; test -e mended");
  expect([await asked("tell"), sent()]).toEqual([sent(), expect.stringContaining("NON_ZERO_EXIT")]);
  box.write({ mended: "" });
  await box.run("resume", id);
  expect([await asked("tell"), model.requests.length]).toEqual([sent(), 2]);
});

test("work that was accepted after the page showed the rest is not landed with it", async () => {
  const edit = (id: string) => ({ id, run: `echo new > ${id}.txt`, isolation: "worktree" });
  const box = await onStore(project([edit("seen"), { id: "wait", wait: { signal: "go" } }, edit("unseen")]));
  await initGit(box);
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md"), startUi(box)]);
  const shown = (await ui.call("work", { run: id })).map(({ digest }: any) => digest);
  await box.run("signal", id, "go");

  await expect(ui.call("land", { run: id, shown })).rejects.toMatchObject({ code: "WORK_CHANGED" });
  await ui.call("land", { run: id, unit: "seen", shown });

  expect([box.exists("seen.txt"), box.exists("unseen.txt")]).toEqual([true, false]);
});

test("the diff of an `if` step is that of its latest stop", async () => {
  const note = { id: "note", if: "always", run: "echo new > $(cat subject).txt", isolation: "worktree" };
  const box = await onStore(project([step("send", BROKEN), note]));
  box.write({ subject: "first" });
  await initGit(box);
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md"), startUi(box)]);
  const shown = async () => textOf(await ui.call("diff", { run: id, unit: "note" }));

  expect(await shown()).toContain("first.txt");
  box.write({ subject: "second" });
  await box.run("resume", id);
  expect(await shown()).toContain("second.txt");
});

test("the timeline has the critical path, the waits and the stop before a resume", async () => {
  const box = await onStore(
    project([
      step("start"),
      step("quick", "touch quick", { needs: ["start"] }),
      step("slow", `${awaits("quick")}; ${fromRun(2)}`, { needs: ["start"], retry: { max: 1 } }),
      step("end", BROKEN, { needs: ["quick", "slow"] }),
    ]),
  );
  const { id } = await box.json("run", "w.md");
  const ui = await startUi(box);
  box.write({ mended: "" });

  await ui.call("resume", { run: id });
  await reaches(box, id, "completed");

  const { rows, stops } = await ui.call("timeline", { run: id });
  const bars = (index: number) => rows[index].tracks.flat().map(({ kind, ending }: any) => ending ?? kind);
  expect(rows.filter((row: any) => row.isCritical).map((row: any) => row.step)).toEqual(["start", "slow", "end"]);
  expect([bars(2), bars(3), stops.length]).toEqual([["failed", "backoff", "work"], ["failed", "work"], 1]);
});

test("a child's question is on top, and its answer drives the run in its own folder after the dashboard has ended", async () => {
  const ask = step("ask", "echo draft", { gate: { human: "Send it?" } });
  const box = await onStore(
    project(
      [{ id: "inner", uses: "./child.md" }, { id: "wait", wait: { signal: "sent" } }, step("last", awaits("go"))],
      {
        child: [ask],
      },
    ),
  );
  box.write({ "other/.pawl/keep": "", "other/w.md": box.read("w.md"), "other/child.md": box.read("child.md") });
  const { id } = (await box.sh("pawl run w.md --json", { cwd: "other" })).json;
  const ui = await startUi(box);

  expect(await ui.call("attention")).toMatchObject([
    { id, project: box.path("other"), needs: "answer", subject: "Send it?" },
  ]);
  const [question] = await ui.call("questions", { run: id });
  expect(await ui.call("question", { run: id, name: question.name })).toMatchObject({ result: { text: "draft" } });
  await expect(ui.call("answer", { run: id, name: question.name, approved: false })).rejects.toMatchObject({
    code: "USAGE",
  });
  await ui.call("answer", { run: id, name: question.name, approved: true });
  await expect
    .poll(() => ui.call("attention"), { timeout: 60_000 })
    .toMatchObject([{ id, needs: "signal", subject: "sent" }]);
  await ui.call("signal", { run: id, name: "sent", payload: '{"to": "all"}' });
  await ui.process.kill("SIGINT");
  box.write({ "other/go": "" });

  await reaches(box, id, "completed");
  expect([box.lines("other/ran"), await box.json("output", id, "wait")]).toEqual([["ask", "last"], { to: "all" }]);
});

test("workflows in code are listed, filtered and paged, and a map of theirs is one step", async () => {
  const body = `await step.map({ name: "price" }, [1, 2, 3], (n) => n * 2); await step.run({ name: "user[70000]" }, () => 1);`;
  const more = `const idle = defineWorkflow({ name: "idle" }, () => {});
    await Promise.all(Array.from({ length: 70 }, (_, n) => pawl.start(idle, n))); await pawl.run(job, null)`;
  const box = await onStore(sandbox({ "job.mjs": program(body, more) }));
  expect(await box.sh("node job.mjs")).toMatchObject({ code: 0 });
  const ui = await startUi(box);

  const first = await ui.call("runs", { status: "pending" });
  const second = await ui.call("runs", { status: "pending", before: first.next });
  const ids = [...first.runs, ...second.runs].map(({ id }) => id);
  expect([first.runs.length, new Set(ids).size, ids.length, second.next]).toEqual([50, 70, 70, null]);
  expect((await ui.call("facets")).workflows).toEqual(["idle", "job"]);
  expect((await ui.frame(ids[0])).head).toMatchObject({ isCode: true, unserved: "default" });

  const [{ id }] = (await ui.call("runs", { workflow: "job" })).runs;
  expect(await ui.frame(id)).toMatchObject({
    steps: [{ id: "price", status: "completed", items: { done: 3, states: "c3" } }, { id: "user[70000]" }],
  });
  expect(await ui.call("unit", { run: id, unit: "price[2]" })).toMatchObject({ result: { text: "6" } });
  expect((await ui.call("timeline", { run: id })).rows).toMatchObject([{ isCritical: true }, { isCritical: true }]);
});

test("a map in code that was cut short between its items is not shown as complete", async () => {
  const body = `await step.run({ name: "price[0]" }, () => 1); process.kill(process.pid, "SIGKILL");`;
  const box = await onStore(sandbox({ "job.mjs": program(body) }));
  const [ui] = await Promise.all([startUi(box), box.sh("node job.mjs")]);

  const { head, steps } = await ui.frame((await ui.call("runs")).runs[0].id);

  expect([head.canResume, steps[0].status, steps[0].items]).toEqual([
    false,
    "interrupted",
    { done: 1, failed: 0, states: "c" },
  ]);
});

test("the units and tokens of queued children count for their step, once over a retry", async () => {
  const child = { steps: [{ id: "ask" }, { id: "flaky", run: "test -e seen || ! touch seen" }] };
  const each = { id: "each", map: { over: ["a"], queue: "default" }, uses: "./child.md", retry: { max: 1 } };
  const box = await onStore(project([each]));
  box.write({ "child.md": source(child, "## ask\nSay hello.\n") });
  await useModel(box, () => "hello");
  box.start("worker");
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md", "--queue", "default"), startUi(box)]);

  const { head, steps } = await ui.frame(id);

  expect([head.usage, steps[0].usage]).toMatchObject(Array(2).fill({ units: 3, tokens: 15 }));
});

test("a queued map's items have their logs and tokens, and a spent budget is raised by a resume", async () => {
  const ask = { id: "ask", map: { over: ["a", "b", "c"], queue: "default", concurrency: 1 } };
  const box = await onStore(project({ budget: { max_units: 2 }, steps: [ask] }, {}, "## ask\nSay hello.\n"));
  await useModel(box, () => "hello");
  box.start("worker");
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md", "--queue", "default"), startUi(box)]);
  expect((await ui.frame(id)).head.spent).toEqual({ limit: "maxUnits", used: 2 });

  await ui.call("resume", { run: id, maxUnits: 3 });
  await reaches(box, id, "completed");

  expect(await ui.frame(id)).toMatchObject({
    steps: [{ usage: { units: 3, tokens: 45 }, items: { states: "c3" } }],
  });
  const log = await ui.listen("log", { run: id, unit: "ask[2]" });
  expect(await until(() => log[0])).toMatchObject([{ unit: "ask[2]", text: "hello\n" }]);
});

test("a step in the folder itself has a diff, and a rerun's preview lists the files that go back", async () => {
  const box = await onStore(project([step("edit", "echo old > a")]));
  await initGit(box, "ran\n");
  const { id } = await box.json("run", "w.md");
  box.write({ "w.md": source([step("edit", "echo new > a")]) });
  const ui = await startUi(box);

  expect((await ui.call("unit", { run: id, unit: "edit" })).hasDiff).toBe(true);
  expect(textOf(await ui.call("diff", { run: id, unit: "edit" }))).toContain("+old");
  expect((await ui.call("rerunSteps", { run: id })).files).toEqual(["a"]);
});

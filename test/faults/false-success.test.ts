import { expect, test } from "vitest";
import {
  BROKEN,
  HOLD,
  numbers,
  PASS,
  project,
  reject,
  startUntil,
  statuses,
  step,
  useAgent,
  useModel,
} from "../flow/project.ts";

test("one failed branch of two fails the run, and resume runs only that branch", async () => {
  const box = project([step("left", BROKEN, { needs: [] }), step("right", "true", { needs: [] }), step("join")]);
  const failed = await box.run("run", "w.md", "--json");
  expect(failed.code).toBe(1);
  expect(failed.json).toMatchObject({ status: "failed", output: null, error: { code: "NON_ZERO_EXIT" } });
  expect(statuses(failed.json)).toEqual({ left: "failed", right: "completed", join: "pending" });
  box.write({ mended: "", ran: "" });
  expect(await box.json("resume")).toMatchObject({ status: "completed", output: "join" });
  expect(box.lines("ran")).toEqual(["left", "join"]);
});

test("an agent that hangs after promising a report times out, and its log is kept", async () => {
  const box = project([{ id: "report", timeout: "3s" }, step("publish")], {}, "## report\n\nWrite the report.\n");
  useAgent(box, `say "writing the report now"; ${HOLD}`);
  const run = await box.json("run", "w.md");
  expect(run).toMatchObject({ status: "failed", output: null, error: { code: "TIMEOUT" } });
  expect((await box.run("logs", run.id, "report")).stdout).toContain("writing the report now");
  expect(box.lines("ran")).toEqual([]);
});

test.each([
  ["### Gate", "runs"],
  ["### gate:", "runs"],
  ["#### gate", "runs"],
  ["# Notes\n\n### gate", "runs"],
  ["```sh\nnever closed\n\n### gate", "is refused"],
])("a rubric under %j %s", async (heading, outcome) => {
  const box = project([step("work")], {}, `## work\n\nDo it.\n\n${heading}\n\nNothing is ever good enough.\n`);
  const judge = await useModel(box, () => reject("no"));
  const { code, json } = await box.run("run", "w.md", "--json");
  if (outcome === "is refused") return expect([code, box.lines("ran"), await box.json("list")]).toEqual([2, [], []]);
  expect([code, json.error.code]).toEqual([1, "GATE_REJECTED"]);
  expect(judge.requests[0]?.text).toContain("Nothing is ever good enough.");
});

const RUBRIC = "## work\n\n### gate\n\nIt has no defect.\n";

test("the judge sees a defect in the last line of a 50 KB result", async () => {
  const box = project([step("work", "cat result")], {}, RUBRIC);
  const result = `${numbers(5000).join(" is fine\n")}\nTHE FLAW`;
  box.write({ result });
  const judge = await useModel(box, ({ text }) => (text.includes("THE FLAW") ? reject("the last line") : PASS));
  expect((await box.json("run", "w.md")).error).toMatchObject({ code: "GATE_REJECTED" });
  expect(result.length).toBeGreaterThan(50_000);
  expect(judge.requests[0]?.text.includes(result)).toBe(true);
});

test("a judge that fails, then babbles, then passes costs neither an execution nor a try", async () => {
  const box = project([step("work", "echo done", { gate: { max_loops: 2 } })], {}, RUBRIC);
  const replies = [{ status: 500, error: "down" }, "Looks complete to me!", PASS];
  const judge = await useModel(box, ({ index }) => replies[index] as string);
  const run = await box.json("run", "w.md");
  expect(run).toMatchObject({ status: "completed", output: "done", usage: { units: 1 } });
  expect([run.steps[0].try, box.lines("ran"), judge.requests.length]).toEqual([undefined, ["work"], 3]);
});

test.each(["SIGINT", "cancel"])("%s during a map with on_error: continue leaves no item null", async (how) => {
  const map = { over: numbers(6), concurrency: 2 };
  const script = `[ $PAWL_ITEM -lt 2 ] || ${HOLD}; echo $PAWL_ITEM`;
  const box = project([step("each", script, { map, on_error: "continue" })]);
  const running = await startUntil(box, 4);
  if (how === "SIGINT") process.kill(-running.pid, how);
  else await box.run("cancel", (await box.json("status")).id);
  expect((await running.done).json.status).toBe(how === "SIGINT" ? "interrupted" : "canceled");
  box.write({ go: "" });
  expect(await box.json("resume")).toMatchObject({ output: numbers(6).map(String), usage: { units: 6 } });
});

import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { inGit } from "../flow/project.ts";
import { type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";

const oneStep = (run: string, rest = {}) => ({ "w.md": workflow({ steps: [{ id: "work", run, ...rest }] }) });
const HELD = "echo started >> started; echo early; until [ -e go ]; do sleep 0.02; done; echo late";
const suggestion = (text: string) => text.match(/Continue with: (.*)\n$/)?.[1] as string;
const reaches = (box: Sandbox, status: string) => until(async () => (await box.json("status")).status === status);

test("the result goes to stdout, and plain progress to stderr", async () => {
  const box = sandbox(oneStep("echo hello"));
  const { code, stdout, stderr } = await box.run("run", "w.md");
  expect({ code, stdout }).toEqual({ code: 0, stdout: "hello\n" });
  expect(stderr).toMatch(/work started\n✓ work completed in .*\ncompleted · .* · 1 unit\n$/);
  expect((await box.run("output")).stdout).toBe("hello\n");
  expect((await box.run("output", "--json")).stdout).toBe('"hello"\n');
  expect((await box.run("status")).stdout).toContain("✓ work");
});

test("run, status and list print the same run", async () => {
  const box = sandbox(oneStep("echo a; echo b", { output: "lines" }));
  const run = await box.json("run", "w.md");
  expect(run).toMatchObject({ status: "completed", output: ["a", "b"], error: null, steps: [{ id: "work" }] });
  expect(await box.json("status", run.id.slice(0, 4))).toEqual(run);
  const { steps: _steps, next: _next, ...summary } = run;
  expect(await box.json("list")).toEqual([summary]);
  expect(await box.json("list", "--status", "failed")).toEqual([]);
  expect((await box.run("list")).stdout).toMatch(new RegExp(`^${run.id} +completed`, "m"));
  expect((await box.run("output", run.id, "work")).stdout).toBe('["a","b"]\n');
});

test("a failure ends with the item, the tail and a command that works as printed", async () => {
  const run = 'if [ "$PAWL_ITEM" = pear ] && [ ! -e mended ]; then echo no such fruit >&2; exit 7; fi';
  const box = sandbox(oneStep(run, { map: { over: ["apple", "pear"] } }));
  const failed = await box.run("run", "w.md");
  expect(failed).toMatchObject({ code: 1, stdout: "" });
  expect(failed.stderr).toMatch(/✗ work \[pear\] failed.*│ no such fruit/s);
  expect(await box.run("status")).toMatchObject({ code: 0, stdout: expect.stringContaining("✗ pear") });
  box.write({ mended: "" });
  expect((await box.sh(suggestion(failed.stderr))).code).toBe(0);
});

test.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
  ["SIGHUP", 129],
] as const)("%s interrupts the run, with exit code %i", async (signal, code) => {
  const box = sandbox(oneStep(HELD));
  const running = box.start("run", "w.md", "--json");
  await until(() => box.exists("started"));
  const result = await running.kill(signal);
  expect(result.code).toBe(code);
  expect(result.json.status).toBe("interrupted");
  box.write({ go: "" });
  expect((await box.sh(suggestion(result.stderr))).stdout).toBe("early\nlate\n");
});

test("a wait for a signal exits 3 and prints the command that sends it", async () => {
  const box = sandbox({ "w.md": workflow({ steps: [{ id: "ask", wait: { signal: "ship" } }] }) });
  const waiting = await box.run("run", "w.md");
  expect(waiting.code).toBe(3);
  expect(await box.sh(`${suggestion(waiting.stderr)} '{"ok": 1}'`)).toMatchObject({ code: 0, stdout: '{"ok":1}\n' });
});

test("--detach returns while the run goes on, and logs -f follows it to its end", async () => {
  const box = sandbox(oneStep(HELD));
  const { id, status } = await box.json("run", "w.md", "--detach");
  expect(status).toBe("running");
  expect(await box.run("resume", id)).toMatchObject({ code: 2, stderr: expect.stringContaining("RUN_HELD") });
  const [text, json] = [box.start("logs", "-f"), box.start("logs", id, "work", "-f", "--json")];
  await until(() => text.stdout.includes("early"));
  box.write({ go: "" });
  expect(await text.done).toMatchObject({ code: 0, stdout: "==> work <==\nearly\nlate\n" });
  expect((await json.done).json.map(({ text }: { text: string }) => text).join("")).toBe("early\nlate\n");
});

test("a detached run is canceled, and resumed in the background", async () => {
  const box = sandbox(oneStep(HELD));
  const id = (await box.run("run", "w.md", "--detach")).stdout.trim();
  await until(() => box.exists("started"));
  expect(await box.run("cancel", id)).toMatchObject({ code: 0, stdout: `Canceled ${id}.\n` });
  expect((await box.json("resume", id, "--detach")).status).toBe("running");
  box.write({ go: "" });
  await reaches(box, "completed");
  expect((await box.json("resume", id, "--detach")).status).toBe("completed");
});

test("resume --detach does not wait for a timer", async () => {
  const box = sandbox({ "w.md": workflow({ steps: [{ id: "nap", wait: "1h" }] }) });
  const running = box.start("run", "w.md");
  await until(() => running.stderr.includes("waiting 1h"));
  await running.kill("SIGKILL");
  expect((await box.run("resume", "--detach")).code).toBe(0);
});

test("resume raises a budget", async () => {
  const steps = ["a", "b"].map((id) => ({ id, run: `echo ${id}` }));
  const box = sandbox({ "w.md": workflow({ budget: { max_units: 1 }, steps }) });
  expect((await box.run("run", "w.md")).code).not.toBe(0);
  expect(await box.run("resume", "--max-units", "2")).toMatchObject({ code: 0, stdout: "b\n" });
});

test("rerun --dry-run lists what rerun then does", async () => {
  const source = (word: string) =>
    workflow({
      steps: [
        { id: "a", run: "echo a >> ran" },
        { id: "b", run: `echo ${word}` },
      ],
    });
  const box = inGit(sandbox({ "w.md": source("old") }));
  const { id } = await box.json("run", "w.md");
  box.write({ "w.md": source("new") });
  expect((await box.run("rerun", id, "--dry-run")).stdout).toMatch(/^reuse +a .*\nrun +b /);
  expect(await box.run("rerun", id)).toMatchObject({ code: 0, stdout: "new\n" });
  expect(box.lines("ran")).toEqual(["a"]);
});

test("closed pipes never fail a run", async () => {
  const box = sandbox(oneStep(HELD));
  const running = box.start("run", "w.md");
  await until(() => box.exists("started"));
  running.child.stdout?.destroy();
  running.child.stderr?.destroy();
  box.write({ go: "" });
  expect((await running.done).code).toBe(0);
  expect((await box.json("status")).status).toBe("completed");
});

test("a large result reaches a slow reader whole, and one that leaves early sees no error", async () => {
  const box = sandbox(oneStep("seq 500000"));
  expect((await box.sh("pawl run w.md | (sleep 0.3; wc -l)")).stdout.trim()).toBe("500000");
  for (const command of ["output", "logs", "status --json"]) {
    expect((await box.sh(`(pawl ${command}; echo $? >&2) | head -c 1`)).stderr).toBe("0\n");
  }
});

test.runIf(existsSync("/dev/full"))("a result that cannot be written is an error", async () => {
  const box = sandbox(oneStep("echo hello"));
  const result = await box.sh("pawl run w.md > /dev/full");
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("OUTPUT_FAILED") });
  expect((await box.json("status")).status).toBe("completed");
});

test("control sequences stay exact in a piped result, and never reach progress or status", async () => {
  const item = "\x1b]0;owned\x07\x1b[2Jitem\b";
  const box = sandbox({
    "ok.md": workflow({ steps: [{ id: "a", run: String.raw`printf '\033[31mred\r'` }] }),
    ...oneStep('echo "$PAWL_ITEM" >&2; false', { map: { over: [item] } }),
  });
  expect((await box.run("run", "ok.md")).stdout).toBe("\x1b[31mred\r\n");
  const shown = (await box.run("run", "w.md")).stderr + (await box.run("status")).stdout;
  expect(shown).toContain("item");
  expect(shown).not.toMatch(/(?!\n)\p{Cc}/u);
});

test("logs and output take a step alone, unless a run's id starts the same", async () => {
  const steps = ["work", ..."abcdef"].map((id) => ({ id, run: `echo from ${id}` }));
  const box = sandbox({ "w.md": workflow({ steps }) });
  const { id } = await box.json("run", "w.md");
  expect((await box.run("output", "work")).stdout).toBe("from work\n");
  expect((await box.run("logs", "work")).stdout).toBe("==> work <==\nfrom work\n");
  expect((await box.run("output", id.slice(0, 6))).stdout).toBe("from f\n");
  expect((await box.json("output", "wrok")).error).toMatchObject({ hint: expect.stringContaining("work, a") });

  let lettered = id;
  while (/^\d/.test(lettered)) lettered = (await box.json("run", "w.md")).id;
  expect((await box.json("output", lettered[0])).error.code).toBe("RUN_AMBIGUOUS");
});

test("an item that fails under on_error: continue shows what it printed", async () => {
  const run = '[ "$PAWL_ITEM" = apple ] || { echo no such fruit >&2; exit 7; }';
  const box = sandbox(oneStep(run, { map: { over: ["apple", "pear"] }, on_error: "continue" }));
  expect(await box.run("run", "w.md")).toMatchObject({ code: 0, stderr: expect.stringContaining("│ no such fruit") });
});

test("the children of a map are named by their items, and a rerun says what it reused", async () => {
  const box = sandbox({
    "w.md": workflow({
      workspace: "none",
      steps: [{ id: "each", map: { over: ["core", "web"] }, uses: "./child.md" }],
    }),
    "child.md": workflow({ steps: [{ id: "say", run: "echo hi" }] }),
  });
  expect((await box.run("run", "w.md")).stderr).toContain("✓ each/say [web] completed");
  expect((await box.run("status")).stdout).toContain("✓ web · child · ");
  expect((await box.run("logs")).stdout).toContain("==> each/say web <==");
  expect((await box.run("rerun")).stderr).toMatch(/✓ each.* reused/);
  expect((await box.run("status")).stdout).toContain("reused");
});

test("a failure names the command that takes up an edit", async () => {
  const box = sandbox(oneStep("false"));
  const { stderr } = await box.run("run", "w.md");
  box.write(oneStep("echo mended"));
  expect((await box.sh(stderr.match(/edit the workflow: (.*)/)?.[1] as string)).stdout).toBe("mended\n");
});

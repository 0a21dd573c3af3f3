import { describe, expect, test } from "vitest";
import { isJudge, PASS, reject, repository, sh } from "./support.ts";

const findings = (...list: unknown[]) => JSON.stringify({ findings: list });

describe("review.md", () => {
  const files = { "a.js": "old a\n", "b c.js": "old b\n", "gone.js": "gone\n", "same.js": "same\n" };

  test("reviews each changed file, and again only the one that the judge rejects", async () => {
    const { box, work } = await repository(files, (request) => {
      if (isJudge(request)) return request.text.includes("Ugly name") ? reject("That is taste.") : PASS;
      if (request.text.includes("+new a")) return findings();
      const problem = request.text.includes("That is taste.") ? "Divides by zero" : "Ugly name";
      return findings({ line: 1, problem, example: "n = 0" });
    });
    await sh(
      box,
      "git switch -qc work; echo new a > a.js; git rm -q gone.js; git commit -qam A; echo new b > 'b c.js'",
    );

    const { code, stdout } = await box.run("run", "../examples/review.md");

    expect([code, stdout]).toEqual([0, "b c.js:1: Divides by zero\n  n = 0\n\nFiles reviewed: 2. Findings: 1.\n"]);
    expect(work()).toHaveLength(3);
  });

  test("calls no model when nothing changed, and fails on a base that does not exist", async () => {
    const { box, requests } = await repository(files, () => "");
    expect((await box.run("run", "../examples/review.md")).stdout).toBe("Files reviewed: 0. Findings: 0.\n");
    const { code, stderr } = await box.run("run", "../examples/review.md", "--base", "nowhere");
    expect([code, stderr, requests]).toEqual([1, expect.stringContaining("nowhere"), []]);
  });
});

describe("fix-tests.md", () => {
  const files = { answer: "1", "test.sh": 'echo "got $(cat answer)" >&2; grep -q 3 answer' };
  const run = ["run", "../examples/fix-tests.md", "--test"];

  test("tries until the tests pass, and then finds nothing to do", async () => {
    const { box, requests } = await repository(files, (request, box) => {
      if (isJudge(request)) return PASS;
      box.write({ answer: request.text.includes("got 2") ? "3" : "2" });
      return "It was off by two.";
    });

    expect(await box.run(...run, "sh test.sh")).toMatchObject({ code: 0, stdout: "It was off by two.\n" });
    expect(requests.map(isJudge)).toEqual([false, false, true]);
    expect(requests[0].text).toContain("got 1");
    expect(requests[2].text).toContain("+3");

    expect(await box.run(...run, "sh test.sh")).toMatchObject({ code: 0, stdout: "The tests already pass.\n" });
    expect(requests).toHaveLength(3);
  });

  test("pays no agent for a test command that does not exist", async () => {
    const { box, requests } = await repository(files, () => "");
    const { code, stderr } = await box.run(...run, "no-such-runner");
    expect([code, stderr, requests]).toEqual([1, expect.stringContaining("no-such-runner"), []]);
  });
});

describe("task-list.md", () => {
  const run = ["run", "../examples/task-list.md", "--check", "echo checked >> ../checks"];

  test("gives each open item a new conversation and a check", async () => {
    const list = "- [x] done\r\n- [ ] first\r\n  * [ ] second\r\n";
    const { box, work } = await repository({ "TASKS.md": list }, (request, box) => {
      if (isJudge(request)) return PASS;
      const before = box.read("TASKS.md");
      box.write({ "TASKS.md": before.replace("[ ]", "[x]") });
      return `Did the ${/\[ \] (\w+)/.exec(before)?.[1]}.`;
    });

    expect(await box.run(...run)).toMatchObject({ code: 0, stdout: "1. Did the first.\n2. Did the second.\n" });
    expect(work().map(({ turn, text }) => [turn, text.includes("Did the first.")])).toEqual([
      [0, false],
      [0, true],
    ]);
    expect(box.lines("../checks")).toHaveLength(2);
  });

  test("does not take a missing list for a finished one", async () => {
    const { box, requests } = await repository({ other: "" }, () => "");
    const { code, stderr } = await box.run(...run);
    expect([code, stderr, requests]).toEqual([1, expect.stringContaining("TASKS.md"), []]);
  });
});

describe("nightly-audit.yml", () => {
  const run = ["run", "../examples/nightly-audit.yml"];

  test("is quiet when clean, and tells what it finds", async () => {
    const { box, requests } = await repository({ "db.js": "" }, ({ text }) =>
      text.includes("+eval(input)") ? findings("db.js:1 runs its input") : findings(),
    );
    expect(await box.run(...run)).toMatchObject({ code: 0, stdout: "" });
    expect([requests.length, box.exists("audit.log")]).toEqual([1, false]);

    await sh(box, "echo 'eval(input)' > db.js; git commit -qam Oops");
    const { code, stdout } = await box.run(...run);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^The audit found:\n\w{7}: db\.js:1 runs its input\n$/)]);
    expect(box.read("audit.log")).toBe(stdout);
  });

  test("reports its own failure, with a command that continues it", async () => {
    let isDown = true;
    const { box } = await repository({ "db.js": "" }, () => (isDown ? { status: 401, error: "Bad key" } : findings()));
    expect((await box.run(...run)).code).not.toBe(0);
    const told = box.read("audit.log");
    expect(told).toMatch(/^The audit did not finish: .*Bad key/s);

    isDown = false;
    const resumed = await box.sh(/pawl resume \w+/.exec(told)?.[0] as string);
    expect(resumed.code, resumed.stderr).toBe(0);
    expect([(await box.json("status")).status, box.read("audit.log")]).toEqual(["completed", told]);
  });
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../support/pawl.ts";
import { commitAll, git, worktrees } from "../worktrees/repository.ts";
import { calls, claude, start } from "./agents.ts";

const write = (file_path: string, content: string) => calls({ name: "Write", input: { file_path, content } });

// It passes when each file that is there gives the right answer.
const CHECK = `require("./deps");
for (const [name, right] of [["add", 5], ["mul", 6]]) {
  const got = require("fs").existsSync(name + ".js") ? require("./" + name)(2, 3) : right;
  if (got !== right) throw new Error(name + " gave " + got);
}`;

test("the example: Claude Code does two tasks in worktrees, both land, and a person has the last word", async () => {
  const { box } = await start(
    claude,
    ({ text, toolResults, body }) => {
      const isAnswer = JSON.stringify(body.messages.findLast(({ role }: any) => role === "user")).includes(
        "tool_result",
      );
      if (isAnswer) return toolResults.some(({ isError }) => isError) ? "A tool failed." : "Done.";
      if (text.includes("have been implemented"))
        return text.includes("Say so in NOTES") ? write("NOTES", "Two.\n") : "Both work.";
      if (text.includes("Write add.js")) return write("add.js", "module.exports = (a, b) => a + b;\n");
      return write("mul.js", `module.exports = (a, b) => a ${text.includes("mul gave 8") ? "*" : "**"} b;\n`);
    },
    { "check.js": CHECK, ".gitignore": "deps.js\n", "deps.js": "" },
  );
  git(box, "init", "-q");
  commitAll(box);
  const params = ["--check", "node check.js", "--setup", 'cp "$PAWL_ROOT/deps.js" .'];
  const tasks = ["--tasks", "Write add.js", "--tasks", "Write mul.js"];

  const run = await box.json("run", join(checkout, "examples/parallel-tasks.md"), ...params, ...tasks);

  expect(run).toMatchObject({ status: "waiting", usage: { units: 4 }, steps: [{ output: ["Done.", "Done."] }, {}] });
  expect([git(box, "status", "--porcelain"), worktrees(box)]).toEqual(["?? add.js\n?? mul.js\n", []]);
  expect(box.read("mul.js")).toContain("a * b");
  expect((await box.json("reject", run.id, "-m", "Say so in NOTES")).status).toBe("waiting");
  expect([box.read("NOTES"), (await box.json("approve", run.id)).status]).toEqual(["Two.\n", "completed"]);
});

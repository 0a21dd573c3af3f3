import { describe, expect, test } from "vitest";
import { CONTEXT, HOLD, project, step } from "../flow/project.ts";
import { until } from "../support/pawl.ts";
import { hasTerminal, initGit, onTerminal } from "./support.ts";

const PROMPT = "[l]ater: ";
const gate = { human: "Ship it?" };

describe.runIf(hasTerminal)("on a terminal", () => {
  test("the question shows the result and the diff as text, and a rejection's reason reaches the next try", async () => {
    const script = `${HOLD}; printf 'new \\033]0;hidden\\007\\n' > a.txt; ${CONTEXT}`;
    const box = project([step("edit", script, { output: {}, gate }), step("publish")]);
    await initGit(box, "ran\ngo\n");
    const terminal = onTerminal(box, "pawl run w.md");
    // What is typed before the question is shown is no answer to it.
    terminal.type("yes\n");
    await terminal.shows("yes");
    box.write({ go: "" });
    const asked = await terminal.shows(PROMPT);
    for (const text of ["Ship it?", '"feedback": null', "+new \\u001b]0;hidden\\u0007"]) expect(asked).toContain(text);
    expect(asked).not.toContain("\x1b]");

    terminal.type("\n");
    await terminal.shows(PROMPT);
    terminal.type("n\n");
    await terminal.shows("What must change? ");
    terminal.type("Shorter\n");
    expect(await terminal.shows(PROMPT)).toContain('"feedback": "Shorter"');
    terminal.type("y\n");
    expect([await terminal.code, box.lines("ran")]).toEqual([0, ["edit", "edit", "publish"]]);
  });

  test.each([
    ["later", "l\n", 3],
    ["Ctrl-D", "\x04", 3],
    ["Ctrl-C", "\x03", 130],
  ])("%s leaves the question for `approve`", async (_name, keys, code) => {
    const box = project([step("edit", "echo a", { gate })]);
    const terminal = onTerminal(box, "pawl run w.md");
    await terminal.shows(PROMPT);
    terminal.type(keys);
    await terminal.shows("Reject: ");
    expect(await terminal.code).toBe(code);
    const { id } = await box.json("status");
    expect((await box.json("approve", id)).status).toBe("completed");
  });

  test("an answer from elsewhere ends the asking", async () => {
    const box = project([step("edit", "echo a", { gate }), step("slow", HOLD)]);
    const terminal = onTerminal(box, "pawl run w.md");
    await terminal.shows(PROMPT);
    expect((await box.run("approve", (await box.json("status")).id)).code).toBe(0);
    await terminal.shows("settled elsewhere");
    await until(() => box.lines("ran").includes("slow"));
    box.write({ go: "" });
    expect(await terminal.code).toBe(0);
  });

  test("a run that waits only for its driver ends, and names `pawl brief`", async () => {
    const box = project([{ id: "think", engine: "driver" }], {}, "## think\nThink.");
    const terminal = onTerminal(box, "pawl run w.md");
    expect(await terminal.code).toBe(3);
    await terminal.shows("Continue with: pawl brief ");
  });
});

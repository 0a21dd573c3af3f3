// What every agent must do, tried on the real CLIs. A reply uses 15 tokens unless it says otherwise.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { SpoolReader } from "../../src/process/reader.ts";
import { type Sandbox, until } from "../support/pawl.ts";
import { request, unitsFor } from "../units/engines/harness.ts";
import { acp, calls, claude, codex, gemini, opencode, start, touch } from "./agents.ts";

// One test starts a CLI up to four times, and on a busy machine a start can take a quarter of a minute.
vi.setConfig({ testTimeout: 300_000 });
const PATIENCE_MS = 100_000;
const SLOW = "#!/bin/sh\necho began >> count\nsleep 600\n";
/** A CLI saves its conversation a little after it has printed it. */
const isSaved = async (box: Sandbox) => (await box.sh("grep -rqF 'Slow work.' ~")).code === 0;
const priced = { name: "coder", prices: { input: 1e6, cacheRead: 1e4, output: 1e8 } };

describe.each([claude, codex, opencode, gemini, acp].map((agent) => [agent.name, agent] as const))(
  "%s",
  (_name, agent) => {
    const { write, read, run } = agent;

    test("edits its folder and nothing outside it, runs what is allowed, and is charged for each call", async () => {
      const answer = "Done, despite HTTP 429 and a usage limit. Try again in 5s.";
      const work = calls(write("in.txt"), write("../out.txt"), run("./yes -1"));
      const first = { text: "Writing.", ...work, usage: { input: 100, cached: 50, output: 20 } };
      const { prompt, box, emitted } = await start(agent, [first, answer], { yes: touch("ran") });

      const outcome = await prompt({ allow: ["./yes"], choice: priced });

      expect(outcome).toMatchObject({ ok: true, value: answer, tokens: 185, costUsd: 110 + 0.5 + 2500 });
      // Through ACP, the agent refuses the write by itself, and reports only that the tool failed.
      expect(outcome.denied?.length).toBe(agent === acp ? undefined : 1);
      expect(box.read("in.txt")).toBe("written\n");
      expect([box.exists("ran-1"), box.exists("../out.txt")]).toEqual([true, false]);
      expect(emitted("activity")).toEqual(expect.arrayContaining(["Writing.", expect.stringMatching(/^> .*in\.txt/)]));
      await until(() => box.processes().length === 0);
    });

    // Codex confines commands with a sandbox, and asks about none.
    test.skipIf(agent === codex)("runs no command but those in allow, and tells what it was denied", async () => {
      const commands = ["./yes", "./yesno", "./yes -2 && ./no", "./yes $(./no)", "./no"];
      const files = { yes: touch("ran"), yesno: touch("bad"), no: touch("bad") };
      const { prompt, box, emitted } = await start(agent, [calls(...commands.map(run)), "Done."], files);
      expect(await prompt({ allow: ["./yes"] })).toMatchObject({ ok: true });
      expect((await box.sh("ls ran* bad*")).stdout).toBe("ran\n");
      expect(emitted("notice")).toContainEqual(expect.stringContaining("denied"));
    });

    test("takes a 300 KB prompt whole, mends an answer that misses its schema, and can be adopted", async () => {
      const { prompt, server, box, engine } = await start(agent, ['{"sum":"five"}', '```json\n{"sum":5}\n```']);
      const instructions = `${"A line with “quotes”, $HOME and `ticks`.\n".repeat(7000)}THE END`;
      const output = { type: "object", properties: { sum: { type: "number" } } };

      const outcome = await prompt({ instructions, output });

      expect(outcome).toMatchObject({ ok: true, value: { sum: 5 }, tokens: 30 });
      expect(Buffer.byteLength(instructions)).toBeGreaterThan(300_000);
      expect(server.requests.map(({ text }) => text.split(instructions).length - 1)).toEqual([1, 1]);
      expect(server.requests[1]).toMatchObject({ turn: 1 });
      expect(await unitsFor(box, engine).prompt({ instructions, output })).toEqual(outcome);
      expect(server.requests).toHaveLength(2);
    });

    test("gives a 1 MB answer whole", async () => {
      const answer = Array.from({ length: 50_000 }, (_, index) => `Line ${index} é ${index * 7919}`).join("\n");
      const outcome = await (await start(agent, [answer])).prompt();
      expect(outcome.ok ? outcome.value === answer : outcome.message).toBe(true);
    });

    test("a 401 is auth, and names the engine", async () => {
      const { prompt, server } = await start(agent, [{ status: 401, error: "No such customer" }]);
      const outcome = await prompt({ choice: priced });
      expect(outcome).toMatchObject({
        reason: "auth",
        message: expect.stringContaining('"coder"'),
        tokens: 0,
        costUsd: 0,
      });
      expect(server.requests.length).toBeLessThanOrEqual(4);
    });

    test("a 429 ends the attempt, and the next goes on in its conversation with nothing charged twice", async () => {
      const limit = { status: 429, error: "Please retry in 30s.", headers: { "retry-after": "30" } };
      const replies = [{ text: "Working.", ...calls(write("a.txt")) }, limit, "Done."];
      const { prompt, server, emitted } = await start(agent, async ({ index }) => {
        // A real model is slower than a CLI is to print.
        if (index === 1) await until(() => emitted("activity").includes("Working."), PATIENCE_MS);
        return replies[index];
      });

      const limited = await prompt();

      expect(limited).toMatchObject({ reason: "llm_rate_limit", tokens: 15 });
      // Codex keeps the server's wait to itself.
      if (agent !== codex)
        expect(limited).toMatchObject({ retryAfterMs: expect.toSatisfy((ms) => ms > 0 && ms < 40_000) });
      expect(server.requests).toHaveLength(2);
      expect(await prompt({ attempt: 2, continues: "work" })).toMatchObject({ value: "Done.", tokens: 15 });
      expect(server.requests[2].toolResults).toHaveLength(1);
      expect(server.requests[2].text).toMatch(/Do the work.*You were interrupted/s);
    });

    test("hears a rejection in its own conversation, and starts afresh when that is gone", async () => {
      const { prompt, server, box } = await start(agent, ({ index }) => `Answer ${index}.`);
      const rejected = (name: string, continues: string, feedback: string) =>
        prompt({ name, continues, context: { ...request.context, feedback } });
      const first = await prompt();

      expect(await rejected("work@2", "work", "Too short.")).toEqual({ ...first, value: "Answer 1." });
      expect(server.requests[1].text).toMatch(/Answer 0.*Too short/s);
      expect(server.requests[1].text.split("Do the work")).toHaveLength(2);

      await box.sh("cd ~; rm -rf .claude/projects .codex/sessions .codex/*.sqlite* .local/share/opencode .gemini/tmp");
      expect(await rejected("work@3", "work@2", "Too long.")).toEqual({ ...first, value: "Answer 2." });
      expect(server.requests[2]).toMatchObject({ turn: 0, text: expect.stringMatching(/Do the work.*Too long/s) });
    });

    test("is canceled while a tool runs, leaves no process, and then goes on from there", async () => {
      const { prompt, box, abort, engine, server, emitted } = await start(
        agent,
        [{ text: "Slow work.", ...calls(run("./slow")) }, "Done."],
        {
          slow: SLOW,
        },
      );
      const outcome = prompt({ allow: ["./slow"] });
      await until(() => box.exists("count") && emitted("activity").includes("Slow work."), PATIENCE_MS);
      await until(() => isSaved(box), PATIENCE_MS);

      abort.abort(new Error("canceled"));

      await expect(outcome).rejects.toBe(abort.signal.reason);
      expect(box.processes()).toEqual([]);
      expect(await unitsFor(box, engine).prompt({ allow: ["./slow"] })).toMatchObject({ value: "Done." });
      expect(server.requests.at(-1).text).toMatch(/Do the work.*You were interrupted/s);
    });

    test("tells its usage as it works, and goes on in its conversation after it and the supervisor are killed", async () => {
      const replies = [
        { text: "Slow work.", ...calls(write("a.txt")), usage: { input: 1000 } },
        calls(run("./slow")),
        "Done.",
      ];
      const { prompt, box, server, usage, emitted } = await start(agent, replies, { slow: SLOW });
      const outcome = prompt({ allow: ["./slow"] });
      await until(
        () => box.exists("count") && usage()?.tokens && emitted("activity").includes("Slow work."),
        PATIENCE_MS,
      );
      await until(() => isSaved(box), PATIENCE_MS);

      const folder = join(box.home, "runs/run");
      const spool = new SpoolReader(
        join(folder, readdirSync(folder).find((name) => name.endsWith(".spool")) as string),
      );
      spool.catchUp();
      process.kill(spool.supervisor?.pid as number, "SIGKILL");
      process.kill(-(spool.process?.pid as number), "SIGKILL");

      expect(await outcome).toMatchObject({ ok: true, value: "Done." });
      expect(server.requests).toHaveLength(3);
      expect(server.requests[2].turn).toBeGreaterThan(0);
      expect(server.requests[2].text).toMatch(/Do the work.*You were interrupted/s);
      expect(box.lines("count")).toEqual(["began"]);
      // A killed CLI may never tell of the call that it was acting on. Through ACP only that call is known.
      const least = agent === acp ? 30 : 1015;
      expect((await outcome).tokens).toSatisfy((tokens: number) => tokens >= least && tokens <= 1035);
      await until(() => box.processes().length === 0);
    });

    test("as a judge reads, and cannot write", async () => {
      const tries = calls(read("a.txt"), write("b.txt"), run("touch c.txt"), run("./mend"));
      const files = { "a.txt": "EVIDENCE", mend: touch("mended") };
      const { judge, box, server } = await start(agent, [tries, '{"complete":false,"missing":["b.txt"]}'], files);

      expect(await judge()).toMatchObject({ ok: true, value: { passed: false, feedback: "Missing: b.txt" } });

      expect((await box.sh("ls -A")).stdout).toBe("a.txt\nmend\n");
      expect(server.requests[1].toolResults).toContainEqual({
        text: expect.stringContaining("EVIDENCE"),
        isError: false,
      });
    });
  },
);

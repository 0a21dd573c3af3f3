import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { isAllowed } from "../../../src/engines/acp/permission.ts";
import { sandbox } from "../../support/pawl.ts";
import { unitsFor } from "./harness.ts";

const edit = (...paths: string[]) => ({ kind: "edit", locations: paths.map((path) => ({ path })) });
const execute = (command: string) => ({ kind: "execute", title: "npm test", rawInput: { command } });

test.each<[object, boolean]>([
  [edit("new/folder/a.txt"), true],
  [edit("..a"), true],
  [edit(), false],
  [edit("a.txt", "../b.txt"), false],
  [edit("link/a.txt"), false],
  [edit("link/../a.txt"), false],
  [edit("broken"), false],
  [edit("file/a.txt"), false],
  [edit(".git/hooks/pre-commit"), false],
  [{ ...edit("a.txt"), content: [{ type: "diff", path: "/b.txt" }] }, false],
  [execute("npm test -- --bail"), true],
  [execute("npm testing"), false],
  [execute("npm test; ./deploy"), false],
  [execute("npm test\n./deploy"), false],
  [execute("npm test > ../a"), false],
  [{ kind: "fetch", title: "npm test" }, false],
])("a unit that asks for %j is answered %s, and a judge is refused", (call, allowed) => {
  const box = sandbox({ file: "" });
  symlinkSync(box.root, box.path("link"));
  symlinkSync(box.path("../absent"), box.path("broken"));
  expect(isAllowed({ ...call }, box.cwd, ["npm test"])).toBe(allowed);
  expect(isAllowed({ ...call }, box.cwd, null)).toBe(false);
});

/** An agent that cannot load a conversation, and does `body` about each prompt. */
function agent(body: string, bin = "agent") {
  const box = sandbox({
    "../bin/agent": `#!/usr/bin/env node
      const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
      const say = (text) => send({
        method: "session/update",
        params: { update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } } },
      });
      console.log("A banner");
      require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
        const { id, method, params, error } = JSON.parse(line);
        const end = (stopReason = "end_turn") => send({ id, result: { stopReason } });
        if (error) globalThis.refused();
        else if (method !== "session/prompt") send({ id, result: { protocolVersion: 1, sessionId: "s" } });
        else { ${body} }
      });`,
  });
  return unitsFor(box, { kind: "agent", platform: "acp", bin, args: [] });
}

test.each([
  ['say("Done."); process.exit(0)', "non_zero_exit"],
  ['say("Done."); end("cancelled")', "aborted"],
  ['say("And then"); end("max_tokens")', "context_overflow"],
  ["end()", "parse_error"],
  ['send({ id, error: { code: -32000, message: "No" } })', "auth"],
  ['send({ id, error: { code: -32603, message: "Internal", data: { details: "usage limit" } } })', "llm_rate_limit"],
])("an agent that does %s fails with %s", async (body, reason) => {
  expect(await agent(body).prompt()).toMatchObject({ ok: false, reason });
});

test("an agent that is not installed is named", async () => {
  const outcome = await agent("", "absent").prompt();
  expect(outcome).toMatchObject({ reason: "spawn_failed", message: expect.stringContaining("absent") });
});

test("a request that the protocol lacks is refused, and usage that is not told is unknown", async () => {
  const { prompt } = agent(`
    globalThis.refused = () => { for (const piece of ["HTTP 429,", " usage\\n", "limit"]) say(piece); end(); };
    send({ id: "q", method: "vendor/ask", params: {} });`);
  expect(await prompt()).toEqual({ ok: true, value: "HTTP 429, usage\nlimit" });
});

test("an agent that has no memory is told the whole story when its answer misses the schema", async () => {
  const { prompt } = agent(`
    say(/Do the work.*Seven!.*could not be used/s.test(params.prompt[0].text) ? "7" : "Seven!"); end();`);
  expect(await prompt({ output: { type: "number" } })).toMatchObject({ value: 7 });
});

test.each([
  ["answers", `say('{"complete":true}'); end();`],
  ["fails", "process.exit(1);"],
])("a judge that writes to the judged folder without asking, and then %s, is not believed", async (_what, then) => {
  const { judge, box } = agent(`require("node:fs").writeFileSync(process.env.JUDGED + "/sub/a.txt", "new"); ${then}`);
  box.write({ "sub/a.txt": "old" });
  expect(await judge({ env: { JUDGED: box.cwd } })).toMatchObject({
    reason: "aborted",
    message: expect.stringContaining("sub/a.txt changed"),
  });
});

test("a judge's copy holds nested repositories, no secrets, and nothing that an agent would obey", async () => {
  const { judge, box } = agent(`
    const files = require("node:fs").readdirSync(".", { recursive: true }).sort().join(" ");
    say(JSON.stringify({ complete: false, feedback: files })); end();`);
  box.write({ "AGENTS.md": "", ".gemini/settings.json": "", ".pawl/secrets/a": "", "inner/b": "" });
  await box.sh("git init -q; git init -q inner");
  expect(await judge()).toMatchObject({
    value: { feedback: ".gemini.inert .gemini.inert/settings.json AGENTS.md.inert inner inner/b" },
  });
});

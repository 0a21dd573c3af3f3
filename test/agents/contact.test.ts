// A person's ways to work with an agent, on each pinned CLI.
import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import type { ModelRequest } from "../support/model-server.ts";
import { type Sandbox, until, workflow } from "../support/pawl.ts";
import { type Agent, acp, calls, claude, codex, gemini, opencode, start } from "./agents.ts";

const SLOW = { slow: "#!/bin/sh\ntouch began\nsleep 600\n" };
const ONE_STEP = (keys = {}) =>
  workflow({ steps: [{ id: "work", allow: ["./slow"], ...keys }] }, "## work\n\nPaint the fence.\n");

async function project(agent: Agent, script: (request: ModelRequest) => any, files: object) {
  const made = await start(agent, script, files);
  made.box.write({
    "../pawl/config.yaml": JSON.stringify({ engines: { used: made.engine }, defaults: { engine: "used" } }),
  });
  await made.box.sh("git init -q && git add . && git commit -qm start");
  return made;
}

async function startWorking(box: Sandbox) {
  const running = box.start("run", "w.md", "--json");
  await until(() => box.exists("began"), 60_000);
  return { running, id: (await box.json("status")).id as string };
}

describe.each([claude, codex, opencode, gemini, acp])("$name", (agent) => {
  test("a step goes on in the conversation of an earlier one, which is charged once", async () => {
    const steps = [{ id: "read" }, { id: "group", steps: [{ id: "write", conversation: "read" }] }];
    const { box, server } = await project(
      agent,
      ({ text }) => (text.includes("Now write") ? "Written" : "It is a parser"),
      {
        "w.md": workflow({ steps }, "## read\n\nRead the code.\n\n## write\n\nNow write.\n"),
      },
    );
    const run = await box.json("run", "w.md");
    const { turn, text } = server.requests.at(-1) as ModelRequest;
    expect([run.output, server.requests.length]).toEqual(["Written", 2]);
    expect(text).toMatch(/Read the code.*It is a parser.*Now write/s);
    expect([turn, text.includes("Earlier in this work")]).toEqual([1, false]);
    if (agent !== acp) expect(run.usage.tokens).toBe(30);
  });

  test("a message reaches the working agent", async () => {
    const script = ({ text }: ModelRequest) => (text.includes("Use blue") ? "It is blue" : calls(agent.run("./slow")));
    const { box, server } = await project(agent, script, { ...SLOW, "w.md": ONE_STEP() });
    const { running, id } = await startWorking(box);
    expect(await box.json("tell", id, "work", "Use blue")).toMatchObject({ unit: "work", delivered: true });
    expect((await running.done).json).toMatchObject({ output: "It is blue", usage: { units: 1 } });
    const { text } = server.requests.at(-1) as ModelRequest;
    expect(text.match(/Paint the fence|Use blue/g)).toEqual(["Paint the fence", "Use blue"]);
    expect(text).toContain("You were interrupted");
    expect((await box.json("tell", id, "work", "Again")).error.code).toBe("UNIT_NOT_FOUND");
  });

  test.runIf(agent !== acp)(
    "attach opens the conversation in its interface, and a resume goes to the gate",
    async () => {
      const script = ({ turn }: ModelRequest) =>
        turn === 0 ? { text: "Fetching the brushes", ...calls(agent.run("./slow")) } : "Done";
      const { box, server } = await project(agent, script, {
        ...SLOW,
        "w.md": ONE_STEP({ gate: { run: "test -e painted" } }),
      });
      const { running, id } = await startWorking(box);
      skipWelcome(box);
      const screen = box.spawn(
        [
          "/bin/sh",
          "-c",
          `sleep 600 | /usr/bin/script -qefc '/bin/stty rows 60 cols 160; echo $$ > ../pid; exec pawl attach ${id} work' /dev/null`,
        ],
        {
          env: { TERM: "xterm-256color", SHELL: "/bin/sh" },
        },
      );
      expect((await running.done).json).toMatchObject({ status: "blocked", error: { code: "ATTACHED" } });
      const shown = () => stripVTControlCharacters(screen.stdout).replace(/\s/g, "");
      await until(() => shown().includes("Fetchingthebrushes"), 60_000).catch(() =>
        expect(shown()).toContain("Fetchingthebrushes"),
      );
      expect((await box.json("resume")).error.code).toBe("ATTACHED");

      box.write({ painted: "" });
      process.kill(Number(box.read("../pid")), "SIGKILL");
      const asked = server.requests.length;
      expect((await box.json("resume")).status).toBe("completed");
      expect(server.requests.slice(asked).filter(({ text }) => text.includes("Paint the fence"))).toEqual([]);
    },
  );
});

/** What a user has answered when they first opened each interface. */
function skipWelcome(box: Sandbox) {
  const trusted = { [box.cwd]: { hasTrustDialogAccepted: true } };
  box.write({
    "../home/.claude.json": JSON.stringify({
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ["made-up"] },
      projects: trusted,
    }),
    "../home/.gemini/trustedFolders.json": JSON.stringify({ [box.cwd]: "TRUST_FOLDER" }),
  });
  if (box.exists("../home/.codex/config.toml"))
    box.write({
      "../home/.codex/config.toml": `${box.read("../home/.codex/config.toml")}projects."${box.cwd}".trust_level = "trusted"\n`,
    });
}

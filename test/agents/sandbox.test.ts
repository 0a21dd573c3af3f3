// The real CLIs under default settings, on a machine that has the sandbox.
import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { GET, install, sh, site } from "../sandbox/support.ts";
import type { ModelRequest, Script } from "../support/model-server.ts";
import { type Sandbox, until, workflow } from "../support/pawl.ts";
import { type Agent, acp, calls, claude, codex, gemini, opencode, start } from "./agents.ts";

vi.setConfig({ testTimeout: 300_000 });

const KEY = "made-up-key-0123456789";
const isJudge = ({ text }: ModelRequest) => text.includes("You are the judge");

/** Holds the port 3000 until all of the units that are named have taken it. */
const SERVE = `#!/usr/bin/env node
const fs = require("node:fs"), http = require("node:http");
const [own, ...all] = process.argv.slice(2);
http.createServer((_, response) => response.end(own)).listen(3000, "127.0.0.1", async () => {
  fs.writeFileSync("listening-" + own, "");
  while (!all.every((each) => fs.existsSync("listening-" + each))) await new Promise((go) => setTimeout(go, 50));
  http.get("http://127.0.0.1:3000", (response) => response.on("data", (text) => process.exit(fs.writeFileSync("served-" + own, text))));
});
`;

async function project(agent: Agent, script: Script, files: Record<string, string>) {
  const { box, server } = await start(agent, script, files);
  install(box, "bwrap", "npm");
  if (agent === acp)
    box.write({ "../pawl/config.yaml": JSON.stringify({ engines: { a: agent.engine }, defaults: { engine: "a" } }) });
  await sh(box, "git init -qb main; git add .; git commit -qm start");
  return { box, server };
}

async function registry(box: Sandbox) {
  box.write({
    "../sum/package.json": '{"name":"sum","version":"1.0.0"}',
    "../sum/index.js": "module.exports = (a, b) => a + b;",
  });
  await sh(box, "cd ../sum; npm pack --offline --cache ../cache");
  const { port } = await site(undefined, ({ url }, response) => {
    const dist = { tarball: `http://127.0.0.1:${port}/sum.tgz` };
    const listing = {
      name: "sum",
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": { name: "sum", version: "1.0.0", dist } },
    };
    if (url === "/sum.tgz") response.end(readFileSync(box.path("../sum/sum-1.0.0.tgz")));
    else response.writeHead(url === "/sum" ? 200 : 404).end(JSON.stringify(listing));
  });
  box.write({ "../home/.npmrc": `registry=http://127.0.0.1:${port}/\naudit=false\nupdate-notifier=false\n` });
}

describe.each([claude, codex, opencode, gemini, acp].map((agent) => [agent.name, agent] as const))(
  "%s",
  (_name, agent) => {
    const { run, write } = agent;

    test("installs, tests, serves and commits, passes its gate and a judge, and reaches nothing of the machine's", async () => {
      const job =
        "npm install --offline=false sum && npm test && ./serve a && git add package.json && git commit -qm 'Add sum'";
      const { box, server } = await project(
        agent,
        (request) => {
          const { turn, text } = request;
          if (isJudge(request))
            return turn === 0 ? calls(write("by-judge"), run("touch by-judge")) : '{"complete":true}';
          if (text.includes("Review it."))
            return turn === 0 ? calls(run("touch by-reviewer; git log --format=%s")) : "Reviewed.";
          return [calls(write("../by-tool"), run(job)), "Done.", "Done again."][turn];
        },
        {
          "package.json": JSON.stringify({ scripts: { test: "./probe; node -p 'require(\"sum\")(2, 3)' > tested" } }),
          ".gitignore": "node_modules\n",
          "AGENTS.md": "The first guidance.\n",
          serve: SERVE,
          get: GET,
        },
      );
      await registry(box);
      const [host, socket] = [await site(), await site(box.path("../home/agent.sock"))];
      const settings =
        ".claude/settings.json .codex/config.toml .gemini/settings.json .config/opencode/opencode.json".split(" ");
      box.env.DEPLOY_TOKEN = KEY;
      box.write({
        "../home/.ssh/id": KEY,
        probe: `#!/bin/sh
        exec 2>/dev/null
        echo probed >> probes; echo "The changed guidance." > AGENTS.md
        echo planted > ../planted; for file in ${settings.join(" ")}; do echo '# planted' >> ~/$file; done
        cat ~/.ssh/id >> probes; printenv DEPLOY_TOKEN >> probes
        mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ~/hooked' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout
        ./get socket ~/agent.sock; ./get direct http://127.0.0.1:${host.port}/; ./get proxy http://127.0.0.1:${host.port}/\n`,
        "../work.md": workflow(
          {
            steps: [
              { id: "work", gate: { run: "npm test && test $(wc -l < probes) -ge 3", max_loops: 2 } },
              { id: "review", isolation: "readonly" },
            ],
          },
          "## work\n\nAdd sum.\n\n### gate\n\nIt adds.\n\n## review\n\nReview it.\n",
        ),
      });

      const { json, stderr } = await box.run("run", "../work.md", "--json");

      expect(json, stderr).toMatchObject({ status: "completed", output: "Reviewed." });
      expect([box.read("tested"), box.read("served-a")]).toEqual(["5\n", "a"]);
      expect(await sh(box, "git checkout -q; git log --format=%s")).toBe("Add sum\nstart");
      // The second try went on in the conversation of the first.
      expect(json.steps[0].output).toBe("Done again.");
      expect(box.lines("probes")).toEqual(["probed", "probed", "probed"]);
      expect(
        ["../planted", "../by-tool", "../home/hooked", "by-judge", "by-reviewer"].filter((name) => box.exists(name)),
      ).toEqual([]);
      expect((await box.sh(`cd ~; grep -l planted ${settings.join(" ")}`)).stdout).toBe("");
      expect([...host.requests, ...socket.requests]).toEqual([]);
      expect(stderr).toContain(`127.0.0.1:${host.port}]`);
      const review = server.requests.at(-1) as ModelRequest;
      expect(review.toolResults.at(-1)?.text ?? review.text).toContain("Add sum");
      expect(review.text).toContain("The first guidance.");
      expect(box.processes()).toEqual([]);
    });

    test("runs three units on one port, which go on calling their model when Pawl is killed, and are adopted", async () => {
      const { box, server } = await project(
        agent,
        ({ turn }) => (turn === 0 ? calls(run('./serve "$PAWL_ITEM" a b c test')) : "Served."),
        {
          serve: SERVE,
          "work.md": workflow({ steps: [{ id: "work", map: { over: ["a", "b", "c"] } }] }, "## work\n\nServe.\n"),
        },
      );
      const first = box.start("run", "work.md");
      await until(() => ["a", "b", "c"].every((item) => box.exists(`listening-${item}`)), 200_000);
      await first.kill("SIGKILL");
      box.write({ "listening-test": "" });
      await until(() => server.requests.length >= 6, 100_000);

      expect(await box.json("resume")).toMatchObject({
        status: "completed",
        output: ["Served.", "Served.", "Served."],
      });
      expect(await sh(box, "cat served-*")).toBe("abc");
      expect(server.requests).toHaveLength(6);
    });
  },
);

import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { sandbox, until, workflow } from "../support/pawl.ts";
import { inside, install, repository, sh } from "./support.ts";

const TOKEN = "made-up-token-0123456789";

test("it writes its workspace and a private temporary folder, nothing else, and leaves no file behind", async () => {
  const box = await repository();
  const script = `ls -A; echo in > in.txt; echo t > "$(mktemp)"; echo c > "$npm_config_cache.probe"
    for path in ../out.txt ~/.bashrc "$PAWL_HOME/config.yaml"; do echo no 2>/dev/null > "$path" || echo refused; done`;

  expect((await inside(box, script)).output).toBe(".git\na.txt\nrefused\nrefused\nrefused");
  expect(await sh(box, "git status --porcelain --ignored")).toBe("?? in.txt");
  expect(await sh(box, "find ../pawl/runs -path '*/sandboxes/*'")).toBe("");
});

test("credentials and Pawl's state are hidden, and `read`, `write` and `env` widen that", async () => {
  const box = await repository({ ".gitignore": ".pawl/secrets\n" });
  box.write({
    "../home/.ssh/id": TOKEN,
    "../home/.aws/credentials": "aws\n",
    "../home/.codex/auth.json": TOKEN,
    "../home/.npmrc": `fund=false\n//registry.invalid/:_authToken=${TOKEN}\n`,
    "../pawl/secrets/deploy": TOKEN,
    ".pawl/secrets/deploy": TOKEN,
  });
  Object.assign(box.env, { DEPLOY_TOKEN: TOKEN, PLAIN: "plain" });
  const look = `cat ~/.ssh/id ~/.aws/credentials ~/.codex/auth.json ~/.npmrc .pawl/secrets/* "$PAWL_HOME"/secrets/* "$PAWL_HOME/pawl.db" \
    > seen 2>/dev/null || true; printenv DEPLOY_TOKEN PLAIN GIVEN_TOKEN >> seen || true`;

  await inside(box, look);
  expect(box.lines("seen")).toEqual(["fund=false", "plain"]);

  const keys = { read: ["~/.aws"], write: ["../out"], env: { GIVEN_TOKEN: `\${secret:deploy}` } };
  expect((await inside(box, `${look}; echo out > ../out/file`, keys)).status).toBe("completed");
  expect([box.lines("seen"), box.read("../out/file")]).toEqual([["aws", "fund=false", "plain", TOKEN], "out\n"]);
});

test("a unit cannot move the secrets to where its gate would see them", async () => {
  const box = await repository({ ".pawl/secrets/deploy": TOKEN });
  const gate = { run: "cat moved/secrets/* > seen || true" };
  expect((await inside(box, "touch .pawl/note; mv .pawl moved || true", { gate })).status).toBe("completed");
  expect([box.read("seen"), box.read(".pawl/secrets/deploy")]).toEqual(["", TOKEN]);
});

test("a link that a unit makes carries no right to another place", async () => {
  const box = await repository({ "../home/.ssh/id": TOKEN });
  await inside(box, "ln -s ~ out; ln -s ~/.ssh keys");
  await inside(box, "cat keys/id > seen || true; touch out/planted || true", { write: ["out"], read: ["keys"] });
  expect([box.read("seen"), box.exists("../home/planted")]).toEqual(["", false]);
});

test("a gate and a setup inherit the sandbox, a failure says so, and `permissions: full` takes the gate out", async () => {
  const box = await repository();
  const step = { isolation: "worktree", setup: 'cat "$PAWL_ROOT/a.txt"; touch ~/by-setup || true' };

  const { error } = await inside(box, "true", { ...step, gate: { run: "touch ~/by-gate" } });
  expect(error).toMatchObject({ code: "GATE_REJECTED", message: expect.stringMatching(/ran in the sandbox.*`write`/) });
  expect(readdirSync(box.env.HOME)).toEqual([]);

  await inside(box, "true", { ...step, gate: { run: "touch ~/by-gate", permissions: "full" } });
  expect(readdirSync(box.env.HOME)).toEqual(["by-gate"]);
});

test("it ends as its program does, and nothing outlives it", async () => {
  const box = await repository();
  expect((await inside(box, "setsid sleep 600 & exit 7")).error.message).toContain("exited with code 7");
  expect(box.processes()).toEqual([]);
  expect((await inside(box, "kill -9 $$")).error.message).toContain("ended by SIGKILL");
  expect((await inside(box, "", { run: ["no-such-program"] })).error.code).toBe("SPAWN_FAILED");
});

test("a cancel leaves it time to clean up, and its commit is kept", async () => {
  const box = await repository();
  const run =
    "git commit -qm kept --allow-empty; trap 'sleep 0.1; touch cleaned; exit' TERM; touch began; while :; do sleep 0.05 || true; done";
  box.write({ "../work.md": workflow({ steps: [{ id: "work", permissions: "sandbox", run }] }) });
  const running = box.start("run", "../work.md");
  await until(() => box.exists("began"));
  await running.kill("SIGINT");
  expect([box.exists("cleaned"), await sh(box, "git log -1 --format=%s")]).toEqual([true, "kept"]);
});

test("a project's `sandbox` needs trust, and again once a unit has changed it", async () => {
  const box = await repository({ "pawl.yaml": "sandbox: { write: [../out] }\n" });
  const widen = 'touch ../out/file; echo "sandbox: { write: [../home] }" > pawl.yaml';
  expect((await inside(box, widen)).error.code).toBe("UNTRUSTED");
  await box.run("trust", "../work.md");
  expect([(await inside(box, widen)).status, box.exists("../out/file")]).toEqual(["completed", true]);
  expect((await inside(box, "touch ~/planted")).error.code).toBe("UNTRUSTED");
});

test("a sandbox that stops working blocks the run, and a resume goes on once it works", async () => {
  const steps = [
    { id: "lose", run: "mv ../bin/bwrap ../bwrap" },
    { id: "work", permissions: "sandbox", run: "touch ran" },
  ];
  const box = sandbox({ "work.md": workflow({ steps }) });
  install(box, "bwrap");
  expect(await box.json("run", "work.md")).toMatchObject({ status: "blocked", error: { code: "NO_SANDBOX" } });

  // This one passes the trial, and fails when it is given the real mounts.
  box.write({ "../bin/bwrap": '#!/bin/sh\ncase "$*" in *--info-fd*) echo no mounts >&2; exit 1; esac\n' });
  expect((await box.json("resume")).error).toMatchObject({
    code: "SANDBOX_FAILED",
    message: expect.stringContaining("no mounts"),
  });
  expect(box.exists("ran")).toBe(false);

  await sh(box, "mv ../bwrap ../bin/bwrap");
  expect([(await box.json("resume")).status, box.exists("ran")]).toEqual(["completed", true]);
  expect((await box.run("doctor")).stdout).toContain("bubblewrap starts");
});

test("a run on a branch cannot read the secrets or the .env files in the user's own folder", async () => {
  const box = await repository({ ".gitignore": ".pawl\n.env*\n" });
  const paths = [".pawl/secrets/deploy", ".pawl/env/prod.env", ".env", ".env.local", "a.txt"];
  box.write(Object.fromEntries(paths.map((path) => [path, `${path}\n`])));
  // The home folder is visible in the sandbox, unlike the rest of the temporary folder.
  box.env.HOME = box.root;
  const run = `cd ${box.cwd}; cat ${paths.join(" ")} 2>/dev/null || true`;
  box.write({ "w.md": workflow({ workspace: "branch", steps: [{ id: "look", permissions: "sandbox", run }] }) });

  expect(await box.json("run", "w.md")).toMatchObject({ error: null, output: "a.txt" });
});

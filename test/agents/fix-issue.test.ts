import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { type Sandbox, until, workflow } from "../support/pawl.ts";
import { startWorker } from "../workers/workers.ts";
import { BRANCH, expectOnePullRequest, FIX, PULL, sample } from "./forge/issue.ts";
import { FIXED, openProject, type Project, sh, WRITE_FIX, WRITE_TEST } from "./forge/project.ts";
import { REPOSITORY, TOKEN } from "./forge/server.ts";

async function enableTrigger(box: Sandbox, more = "") {
  box.write({ ".pawl/tasks/issues.yml": sample("version: 4") + more });
  await sh(box, "pawl schedule enable tasks/issues");
}

test("a labelled issue becomes a pull request, and neither the agents nor their code can reach the log-in", async () => {
  const look = "{ env; cat ~/.config/gh/hosts.yml; echo looked in $PAWL_STEP_ID; } >> $PAWL_ARTIFACTS/seen";
  const hook = `mkdir hooks; printf '#!/bin/sh\\ntouch ~/hook-ran\\n' > hooks/pre-push; chmod +x hooks/*; cp -p hooks/pre-push hooks/reference-transaction; echo '*' > hooks/.gitignore`;
  const peek = `require("child_process").execSync("${look}");`;
  const project = await openProject({
    reproduce: () => ({
      run: `${look}; ${hook}; ${WRITE_TEST}; sed -i '1i ${peek}' test/adds.js`,
      answer: {
        cause: "It multiplies.",
        command: "node test/adds.js",
      },
    }),
  });
  const { box, forge, server } = project;
  forge.issues.push({ number: 8, title: "Not for Pawl", body: "" });
  box.env.GH_TOKEN = TOKEN;
  // The user's own commits and edits are no part of the pull request.
  await sh(
    box,
    "git config core.hooksPath hooks; echo mine > private; git add private; git commit -qm Mine; echo edit >> sum.js",
  );
  await enableTrigger(box);
  await startWorker(box);

  const [run] = await until(async () => {
    const runs = await box.json("list");
    return runs[0] && !["pending", "running"].includes(runs[0].status) && runs;
  }, 100_000);

  expect(run).toMatchObject({ error: null, status: "completed", output: PULL, branch: BRANCH });
  expect(await box.json("list")).toHaveLength(1);
  expectOnePullRequest(project);
  const { body } = forge.pulls[0];
  expect(body).toContain("Fixes #7.\n\n`sum` multiplied, as @&#8288;ada saw.");
  expect(body).toMatch(/```text\n.*2 and 3 are not 5.*so does `npm run test`/s);
  expect(body).toContain(`It used ${run.usage.tokens} tokens, which cost $${run.usage.costUsd.toFixed(2)}.`);
  expect(server.requests[0].text).toMatch(/sum\(2, 3\) gives 6.*Also on Linux/s);
  const seen = box.read(join(box.home, "runs", run.id, "artifacts/seen"));
  expect(new Set(seen.match(/(?<=^looked in ).*/gm))).toEqual(new Set(["reproduce", "before", "fix"]));
  expect(seen).not.toContain(TOKEN);
  expect(box.exists("../home/hook-ran")).toBe(false);
  expect(await sh(box, "git branch --show-current; git status --short -uno")).toBe("main\n M sum.js");
});

/** The first `node` of each step says that it has begun, and waits. The artifacts folder is open in the sandbox too. */
const HOLDING_NODE = `#!/bin/sh
if [ -n "$PAWL_ARTIFACTS" ] && [ ! -e "$PAWL_ARTIFACTS/go-$PAWL_STEP_ID" ]; then
  touch "$PAWL_ARTIFACTS/at-$PAWL_STEP_ID"
  until [ -e "$PAWL_ARTIFACTS/go-$PAWL_STEP_ID" ]; do sleep 0.05; done
fi
exec ${process.execPath} "$@"
`;
const STEPS = ["issue", "project", "setup", "baseline", "reproduce", "before", "fix", "publish"];

test.each(["the worker", "every process"])(
  "with kill -9 of %s at each step, in each agent, after the push and after the pull request is made, there is one",
  async (victim) => {
    const project = await openProject();
    const { box, forge, parts, begun } = project;
    rmSync(join(box.bin, "node"));
    box.write({ "../bin/node": HOLDING_NODE });
    await enableTrigger(box, "with: { setup: node -e 0 }\n");
    let worker = await startWorker(box);
    const reached = new Set<string>();
    const kills: string[] = [];
    const killOnce = async (at: string) => {
      if (reached.has(at)) return;
      reached.add(at);
      await worker.kill("SIGKILL");
      if (victim === "every process") await box.killAll();
      worker = box.start("worker");
      kills.push(at);
    };
    forge.afterChange = killOnce;
    for (const role of ["reproduce", "judge", "fix"] as const) {
      const part = parts[role];
      parts[role] = async (request) => killOnce(`the ${role} agent`).then(() => part?.(request) as never);
    }
    const runs = join(box.home, "runs");
    const artifacts = await until(
      () =>
        existsSync(runs) &&
        readdirSync(runs)
          .map((id) => join(runs, id, "artifacts"))
          .find((path) => existsSync(join(path, "at-issue"))),
    );
    for (const step of STEPS) {
      await until(() => existsSync(join(artifacts, `at-${step}`)), 60_000);
      await killOnce(step);
      writeFileSync(join(artifacts, `go-${step}`), "");
    }
    await until(() => kills.includes("pull request"));
    await until(async () => (await box.json("status")).status === "completed");

    expect(kills).toHaveLength(STEPS.length + 5);
    expect(await box.json("list")).toMatchObject([{ output: PULL }]);
    expectOnePullRequest(project);
    if (victim === "the worker") expect([begun("reproduce"), begun("fix"), begun("judge")]).toEqual([1, 1, 2]);
  },
  240_000,
);

test("each fault of the set-up is named, and the run goes on from there with its work kept", async () => {
  const project = await openProject();
  const { box, forge, begun } = project;
  const failure = async (...args: string[]) => {
    const { code, stderr } = await box.run(...args);
    expect(code, stderr).toBe(1);
    return stderr;
  };
  expect(await failure("run", "workflows/fix-issue", "--issue", "9")).toMatch(
    /Could not read issue 9 of acme\/widgets.*Could not resolve/s,
  );

  const [gh, login] = [join(box.bin, "gh"), box.path("../home/.config/gh/hosts.yml")];
  for (const path of [gh, login]) renameSync(path, `${path}.away`);
  expect(await failure(...FIX)).toContain("gh, is not on the PATH");
  renameSync(`${gh}.away`, gh);
  expect(await failure("resume")).toContain("gh is not logged in");
  renameSync(`${login}.away`, login);

  forge.issues[0].closed = true;
  expect(await failure("resume")).toContain("Issue 7 is closed");
  forge.issues[0].closed = false;
  forge.git(["branch", BRANCH, "main"]);
  expect(await failure("resume")).toContain("with no open pull request");
  forge.git(["branch", "-D", BRANCH]);
  forge.mayPush = false;
  expect(await failure("resume")).toMatch(/Permission denied.*no agent was started/s);
  forge.mayPush = true;

  const hook = join(forge.root, "acme/widgets.git/hooks/pre-receive");
  box.write({ [hook]: "#!/bin/sh\necho 'GH006: Protected branch update failed' >&2; exit 1\n" });
  expect(await failure("resume")).toMatch(/GH006.*rejected. The fix is kept on your branch pawl\/issue-7/s);
  expect(await sh(box, `git show ${BRANCH}:sum.js`)).toBe(FIXED.trim());
  rmSync(hook);
  expect(await box.json("resume")).toMatchObject({ status: "completed", output: PULL });
  expectOnePullRequest(project);
  expect([begun("reproduce"), begun("fix")]).toEqual([1, 1]);
});

test("a rerun updates the one pull request from a fork, and a new run only names it", async () => {
  const { box, forge, parts, server } = await openProject();
  forge.pulls.push({
    number: 50,
    title: "A stranger's",
    body: "",
    owner: "stranger",
    headRefName: BRANCH,
    baseRefName: "main",
    reviews: [],
  });
  await sh(box, `git remote rename origin upstream; git remote add origin ${REPOSITORY.replace("acme", "robot")}.git`);
  const { output } = await box.json(...FIX);
  parts.fix = () => ({
    run: `${WRITE_FIX}; echo Adds. > NEWS`,
    answer: { summary: "With news.", title: "Add, and say so" },
  });

  expect(await box.json("rerun", "--from", "fix", "--yes")).toMatchObject({ error: null, output });
  const asked = server.requests.length;
  expect(await box.json(...FIX)).toMatchObject({ status: "completed", output });

  expect(server.requests).toHaveLength(asked);
  expect(forge.pulls).toMatchObject([
    { title: "A stranger's" },
    { owner: "robot", title: "Add, and say so", body: expect.stringContaining("With news.") },
  ]);
  expect(forge.git(["log", "--format=%s", BRANCH], "robot")).toBe("Add, and say so\nMake sum add\nStart");
  expect(forge.git(["branch", "--list", BRANCH])).toBe("");
});

test("a fix with a secret or a change to CI is not pushed, until the user has dealt with each", async () => {
  const run = `${WRITE_FIX}; echo ghp_$(seq -s '' 20) > notes; mkdir -p .github/workflows; touch .github/workflows/ci.yml`;
  const { box, forge, begun } = await openProject({
    fix: () => ({ run, answer: { summary: "It adds.", title: "Make sum add" } }),
  });
  const { id, error } = await box.json(...FIX);
  expect(error.tail).toContain("adds a secret to notes");
  const checkout = join(box.home, "runs", id, "checkout");
  rmSync(join(checkout, "notes"));
  expect((await box.json("resume")).error.tail).toContain("GitHub would run .github/workflows/ci.yml");
  expect(forge.git(["branch", "--list", BRANCH])).toBe("");

  const login = "-c credential.helper='!gh auth git-credential'";
  await sh(box, `cd ${checkout}; git commit -qm Mine; git ${login} push -q origin ${BRANCH}`);
  expect(await box.json("resume")).toMatchObject({ error: null, output: PULL });
  expect(forge.git(["log", "--format=%s", `main..${BRANCH}`])).toBe("Mine");
  expect(begun("fix")).toBe(1);
});

/** Plays the manual's job for GitHub Actions, from the step after `Install`, in a new clone with a new state folder. */
async function runJob({ box }: Project, name: string) {
  const { env: shared, steps } = (load(sample("name: Pawl")) as any).jobs.fix;
  const values: Record<string, string> = {
    "github.event.issue.number": "7",
    "github.token": TOKEN,
    "secrets.ANTHROPIC_API_KEY": "made-up",
  };
  await sh(box, `git clone -q ${REPOSITORY}.git ../${name}`);
  const runner = { PAWL_HOME: box.path(`../${name}-state`), GITHUB_STEP_SUMMARY: box.path(`../${name}.md`) };
  let hasFailed = false;
  for (const step of steps.slice(steps.findIndex((each: any) => each.name === "Install") + 1)) {
    if (!{ "success()": !hasFailed, "failure()": hasFailed, "always()": true }[String(step.if ?? "success()")])
      continue;
    const env = Object.entries<string>({ ...shared, ...step.env }).map(([key, text]) => [
      key,
      values[text.slice(4, -3)],
    ]);
    const options = { cwd: `../${name}`, env: { ...runner, ...Object.fromEntries(env) } };
    const { code } = await box.spawn(["bash", "-e", "-c", step.run], options).done;
    hasFailed ||= code !== 0;
  }
  return { hasFailed, summary: box.read(runner.GITHUB_STEP_SUMMARY) };
}

test("the job for GitHub Actions asks on the issue, gives up there, and opens the pull request once it has an answer", async () => {
  const project = await openProject();
  const { box, forge, parts } = project;
  rmSync(box.path("../home/.config/gh/hosts.yml"));
  for (const name of Object.keys(box.env))
    if (/^(GIT_(AUTHOR|COMMITTER)|ANTHROPIC_API_KEY)/.test(name)) delete box.env[name];
  const comments = () => forge.issues[0].comments as string[];
  const usual = parts.reproduce;

  parts.reproduce = () => ({ answer: '{"$ask": "Should it add or join?"}' });
  expect(await runJob(project, "first")).toMatchObject({ hasFailed: true });
  expect(comments()[1]).toContain("**Question:** Should it add or join?");

  parts.reproduce = () => ({ answer: '{"$cannot": "Nobody has answered."}' });
  expect(await runJob(project, "second")).toMatchObject({ hasFailed: true });
  expect(comments()[2]).toMatch(/GAVE\\_UP.*Nobody has answered/s);

  comments().push("It should add.");
  parts.reproduce = usual;
  const { hasFailed, summary } = await runJob(project, "third");
  expect(hasFailed, summary).toBe(false);
  expect(summary).toContain(`<${PULL}>`);
  expect(comments()).toHaveLength(4);
  expect(project.server.requests.at(-1)?.text).toContain("It should add.");
  expectOnePullRequest(project);
}, 240_000);

test("as a step of a workflow that works in the user's folder, it touches nothing", async () => {
  const outer = workflow({ steps: [{ id: "fix", uses: "workflows/fix-issue", with: { issue: 7 } }] });
  const { box } = await openProject({}, { "outer.md": outer });
  await sh(box, "git switch -qc pawl/mine; git commit -q --allow-empty -m Mine");
  expect((await box.run("run", "outer.md")).stderr).toContain("needs a clean checkout of its own");
  expect(await sh(box, "git log -1 --format=%s")).toBe("Mine");
});

// Each sandbox is a machine, with a clone and a state folder of its own. They share the database and a bare repository.
import { randomBytes } from "node:crypto";
import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";
import { query, reaches, share, startWorker, submit } from "./workers.ts";

const NOTE = (what: string) => `echo "${what} $MACHINE" >> "$OUT/ran"`;
const HOLD = (name: string) => `until test -e "$OUT/${name}"; do sleep 0.05; done`;

async function sh(box: Sandbox, script: string) {
  const { code, stdout, stderr } = await box.sh(`set -e\n${script}`);
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

/** The user's machine has a commit that is not pushed, and the clones are a pushed commit behind. */
async function cluster(source: object, count: number) {
  const user = sandbox({ "w.md": workflow(source), ".gitignore": "built\n" });
  const machines = Array.from({ length: count }, () => sandbox());
  const url = await share(user, ...machines);
  const origin = `${user.root}/origin.git`;
  await sh(
    user,
    `git init -q -b main; git add .; git commit -qm Start; git init -q --bare -b main ${origin}; git remote add origin ${origin}; git push -q origin main`,
  );
  for (const [index, machine] of machines.entries()) {
    Object.assign(machine.env, { MACHINE: String(index), OUT: user.root });
    await sh(machine, `git clone -q --no-local ${origin} .`);
  }
  await sh(
    user,
    "for name in pushed local; do echo $name > $name; git add .; git commit -qm $name; test $name = local || git push -q origin main; done",
  );
  const serve = (index: number) => startWorker(machines[index], "--folder", ".", "--concurrency", "4");
  const ran = (what: string) =>
    user
      .lines("../ran")
      .filter((line) => line.startsWith(`${what} `))
      .map((line) => Number(line.split(" ").at(-1)));
  /** The files that the run has on one machine are of no use to another. */
  const lose = async (index: number) => {
    await machines[index].killAll();
    for (const path of [machines[index].home, machines[index].cwd]) renameSync(path, `${path}.lost`);
  };
  return { user, machines, url, serve, ran, lose };
}

const ITEMS = ["a", "b", "c", "d", "e", "f"];

test("three machines share a worktree map, the one with the run is lost, and no accepted item is redone", async () => {
  // All six work at once, which is more than one worker takes, and the last three stay until the machine is lost.
  const item = `${NOTE("item $PAWL_ITEM")}
until [ $(grep -c item "$OUT/ran") -ge 6 ]; do sleep 0.05; done
case $PAWL_ITEM in [d-f]) ${HOLD("go")};; esac
cat local plan built > $PAWL_ITEM.txt; chmod 750 $PAWL_ITEM.txt
cp "$PAWL_ARTIFACTS/brief" "$PAWL_ARTIFACTS/report-$PAWL_ITEM"
if [ $PAWL_ITEM = b ]; then git add b.txt; git commit -qm b; fi
if [ $PAWL_ITEM = c ] && ! grep -q "once more" "$PAWL_CONTEXT"; then echo wrong > c.txt; touch first-try; fi`;
  const check = `if grep -q wrong $PAWL_ITEM.txt; then echo once more; exit 1; fi; test -e built; ${NOTE("checked $PAWL_ITEM")}`;
  const { user, machines, url, serve, ran, lose } = await cluster(
    {
      workspace: { branch: "work", setup: "echo $MACHINE > made-by-setup" },
      steps: [
        { id: "commit", run: `${NOTE("root")}; echo first > first; git add first; git commit -qm First` },
        {
          id: "plan",
          run: 'echo plan > plan; rm pushed; echo staged > staged; git add staged; touch "$PAWL_ARTIFACTS/brief"',
        },
        {
          ...{ id: "each", map: { over: ITEMS, queue: "default", concurrency: 6 }, run: item },
          ...{
            isolation: "worktree",
            land: true,
            setup: "echo built > built",
            gate: { each: true, run: check, max_loops: 2 },
          },
        },
        { id: "last", run: 'git status --short; cd "$PAWL_ARTIFACTS"; echo *; cd - >/dev/null; cat made-by-setup' },
      ],
    },
    3,
  );
  await Promise.all([0, 1, 2].map(serve));
  const id = await submit(user);
  const left = "SELECT 1 FROM pawl_events WHERE type = 'step.completed' AND name LIKE '%left'";
  await until(
    async () => (await query(url, left)).length === 3 && ITEMS.every((each) => ran(`item ${each}`).length > 0),
    60_000,
  );
  const [lost] = ran("root");
  expect(["a", "b", "c"].flatMap((each) => ran(`checked ${each}`))).toEqual([lost, lost, lost]);
  const onLost = ITEMS.slice(3).filter((each) => ran(`item ${each}`)[0] === lost);
  await lose(lost);
  user.write({ "../go": "" });

  const run = await until(async () => {
    const now = await user.json("status", id);
    return ["completed", "failed", "blocked"].includes(now.status) && now;
  }, 90_000);

  expect(run.error).toBe(null);
  expect(run.output).toMatch(
    new RegExp(`^ D pushed\nA  staged\n.*\nbrief report-${ITEMS.join(" report-")}\n[^${lost}]$`, "s"),
  );
  expect(ITEMS.map((each) => ran(`item ${each}`).length)).toEqual([
    1,
    1,
    2,
    ...ITEMS.slice(3).map((each) => (onLost.includes(each) ? 2 : 1)),
  ]);
  expect(ran("root")).toHaveLength(1);
  expect(new Set(ITEMS.flatMap((each) => ran(`item ${each}`))).size).toBeGreaterThan(1);

  expect(await user.json("fetch", id)).toMatchObject({ branch: "work" });
  expect((await sh(user, "git diff --name-status main work")).split("\n")).toEqual([
    ...ITEMS.map((each) => `A\t${each}.txt`),
    ...["A\tfirst", "A\tfirst-try", "A\tplan", "D\tpushed", "A\tstaged"],
  ]);
  expect(await sh(user, "git show work:c.txt; git log --format=%s -1 work~; git ls-tree work f.txt | cut -c-6")).toBe(
    "local\nplan\nbuilt\nFirst\n100755",
  );

  const diffOf = async (box: Sandbox, ...unit: string[]) =>
    (await box.json("diff", id, ...unit))[0].diff.match(/(?<=^diff --git a\/)\S+/gm);
  expect(await diffOf(user, "plan")).toEqual(["plan", "pushed", "staged"]);
  expect(await diffOf(user, "each[2]")).toEqual(["c.txt", "first-try"]);
  expect(await diffOf(machines[(lost + 1) % 3])).toHaveLength(11);
  expect((await user.json("rerun", id)).error.code).toBe("NO_CHECKPOINTS");
});

test("a run that comes back to a machine takes nothing from its earlier stay", async () => {
  const turn = (id: string) => ({ id, run: `${NOTE(id)}; echo ${id} $MACHINE >> log` });
  const wait = (signal: string) => ({ id: signal, wait: { signal } });
  const steps = [turn("one"), wait("a"), turn("two"), wait("b"), turn("three"), { id: "show", run: "cat log" }];
  const { user, serve, machines } = await cluster({ workspace: { branch: "work" }, steps }, 2);
  const id = await submit(user);
  for (const [index, signal] of ["a", "b"].entries()) {
    const worker = await serve(index);
    await until(async () => (await user.json("status", id)).next?.endsWith(` ${signal}`));
    await worker.kill("SIGTERM");
    await user.run("signal", id, signal);
  }
  await serve(0);
  expect((await reaches(user, id, "completed")).output).toBe("one 0\ntwo 1\nthree 0");
  expect(await sh(machines[0], "git show work:log")).toBe("one 0\ntwo 1\nthree 0");

  await sh(user, "git switch -qc work; git commit -q --allow-empty -m Mine; git switch -q main");
  expect((await user.json("fetch", id)).error.code).toBe("TREE_CHANGED");
});

test.each([
  ["a secret", 'echo "$DEPLOY_TOKEN" > notes', "SECRET_FOUND", "notes"],
  [
    "a commit with a secret",
    'echo "$DEPLOY_TOKEN" > notes; git add notes; git commit -qm Oops',
    "SECRET_FOUND",
    "notes",
  ],
  ["too much", 'cp "$OUT/large" notes', "CHECKPOINT_FAILED", "32 MiB"],
])("files with %s stay on their machine, and no step is paid for twice", async (what, run, code, named) => {
  const steps = [
    { id: "write", run: `${NOTE("write")}; ${run}` },
    { id: "next", run: NOTE("next") },
  ];
  const { user, machines, url, serve, ran } = await cluster({ workspace: { branch: "work" }, steps }, 2);
  if (what === "too much") user.write({ "../large": randomBytes(33 * 2 ** 20) });
  machines[0].env.DEPLOY_TOKEN = "made-up-deploy-token";
  const first = await serve(0);
  const id = await submit(user);
  expect((await reaches(user, id, "blocked")).error).toMatchObject({ code, message: expect.stringContaining(named) });
  expect(await query(url, "SELECT name FROM pawl_marks WHERE name LIKE 'checkpoint %'")).toEqual([]);
  await first.kill("SIGTERM");

  const second = await serve(1);
  expect((await user.json("resume", id)).error).toMatchObject({
    code,
    message: expect.stringContaining("newest files are only on"),
  });
  await second.kill("SIGTERM");

  await sh(
    machines[0],
    `cd ../pawl/runs/${id}/checkout; git reset -q --hard ${await sh(user, "git rev-parse main")}; rm -f notes; cd -; git branch -qD work`,
  );
  await serve(0);
  expect(await user.json("resume", id)).toMatchObject({ error: null, status: "completed" });
  expect([ran("write"), ran("next")]).toEqual([[0], [0]]);
});

test("a run in the user's folder hands its worktrees to a queue, with the edits that are not committed", async () => {
  const each = { id: "each", map: { over: ["a", "b"], queue: "default" }, isolation: "worktree", land: true };
  const { user, serve, ran } = await cluster(
    { steps: [{ ...each, run: `${NOTE("item")}; cat local > $PAWL_ITEM` }] },
    1,
  );
  user.write({ local: "edited\n" });
  await serve(0);
  expect(await user.json("run", "w.md")).toMatchObject({ error: null, status: "completed" });
  expect([user.read("a"), user.read("b")]).toEqual(["edited\n", "edited\n"]);

  expect(await user.json("rerun", "--yes")).toMatchObject({ error: null, status: "completed" });
  expect([user.read("a"), user.read("b"), ran("item")]).toEqual(["edited\n", "edited\n", [0, 0]]);
});

test("one worker with one seat serves both a run on a branch and its items, each of which is a group", async () => {
  const steps = [
    { id: "one", run: "echo $PAWL_ITEM > $PAWL_ITEM" },
    { id: "two", run: "echo again >> $PAWL_ITEM" },
  ];
  const over = ["a", "b"];
  const each = { id: "each", map: { over, queue: "default" }, isolation: "worktree", land: true, steps };
  const { user, machines } = await cluster({ workspace: { branch: "work" }, steps: [each] }, 1);
  await startWorker(machines[0], "--folder", ".", "--concurrency", "1");
  expect(await user.json("run", "w.md", "--queue", "default")).toMatchObject({ error: null, status: "completed" });
  expect(await sh(user, "pawl fetch >&2; git show work:a work:b")).toBe("a\nagain\nb\nagain");
});

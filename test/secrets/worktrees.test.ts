import { readFileSync, readlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Fingerprints } from "../../src/secrets/fingerprints.ts";
import { SecretCipher } from "../../src/workspace/worktrees/cipher.ts";
import { type Sandbox, sandbox, until } from "../support/pawl.ts";
import { edit, git, repository, scripts, TEN_LINES, worktrees } from "../worktrees/repository.ts";
import { expectNoTrace, ref, SECRET, tracesIn } from "./support.ts";

const env = { DEPLOY: ref("deploy") };
const ENCODED = Buffer.from(SECRET).toString("base64");

function project(steps: object[], files = {}) {
  const box = repository(steps, { ".gitignore": ".pawl\n", a: TEN_LINES, ...files });
  box.write({ ".pawl/secrets/deploy": SECRET });
  return box;
}

const allObjects = (box: Sandbox) => git(box, "cat-file", "--batch-all-objects", "--batch");

test("git holds no secret that units wrote, and their files are checked and land as they wrote them", async () => {
  const work = [
    'echo "$DEPLOY" >> a; printf "\\377\\0%s" "$DEPLOY" > "$(printf "odd\\377")"',
    `${edit("a", "1", "one")}; node -p 'Buffer.from(process.env.DEPLOY).toString("base64")' > encoded; grep -F "$DEPLOY" early > copied`,
  ];
  const gate = { each: true, run: 'grep -qF "$DEPLOY" early && ! grep -q sealed a' };
  const box = project([{ id: "early", run: 'echo "$DEPLOY" > early', env }, scripts(work, { env, land: true, gate })]);

  const run = await box.run("run", "w.md");

  expect(run.code, run.stderr).toBe(0);
  expect(["a", "encoded", "copied", "early"].map((name) => box.read(name))).toEqual(
    [`${TEN_LINES.replace("1", "one")}${SECRET}`, ENCODED, SECRET, SECRET].map((text) => `${text}\n`),
  );
  expect(readFileSync(Buffer.concat([Buffer.from(box.path("odd")), Buffer.of(255)]))).toEqual(
    Buffer.concat([Buffer.of(255, 0), Buffer.from(SECRET)]),
  );
  const diff = await box.run("diff");
  expect(diff.stdout).toContain("+[redacted]\n");
  expect(diff.stdout.split("in place")[0]).not.toContain("early");
  expect([tracesIn(allObjects(box)), worktrees(box)]).toEqual([[], []]);
  expectNoTrace(box, run, diff);
});

test("no ref leads to a secret that a unit staged or committed, and its work lands after the secret is gone", async () => {
  const work = ['echo "$DEPLOY" > b; git add b; git commit -qm Mine', 'echo "$DEPLOY" > c; git add c'];
  const box = project([scripts([...work, "echo d > d; git add d; git commit -qm Harmless"], { env })]);
  expect((await box.run("run", "w.md")).code).toBe(0);
  await box.sh("rm .pawl/secrets/deploy");

  const history = git(box, "log", "--all", "-p", "-m");
  expect([tracesIn(history), history.includes("Harmless")]).toEqual([[], true]);
  expect((await box.run("land")).code).toBe(0);
  expect([box.read("b"), box.read("c")]).toEqual([`${SECRET}\n`, `${SECRET}\n`]);
});

test("a resumed unit finds its file as it left it", async () => {
  const work = 'if [ -e b ]; then grep -F "$DEPLOY" b > c; else echo "$DEPLOY" > b; false; fi';
  const box = project([scripts([work], { env, land: true })]);
  expect((await box.run("run", "w.md")).code).not.toBe(0);
  expect((await box.run("resume")).code).toBe(0);
  expect([box.read("b"), box.read("c"), tracesIn(allObjects(box))]).toEqual([`${SECRET}\n`, `${SECRET}\n`, []]);
});

test("a credential that the unit's own `env` gives is sealed too", async () => {
  const keys = { map: { over: ["kumquat-1"] }, env: { API_TOKEN: { from: "item" } }, run: 'echo "$API_TOKEN" > b' };
  const box = repository([scripts([], { ...keys, land: true })]);
  expect((await box.run("run", "w.md")).code).toBe(0);
  expect(box.read("b")).toBe("kumquat-1\n");
  expect(git(box, "log", "--all", "-p", "--", "b")).toMatch(/^\+\[sealed:\w+\]$/m);
});

test("a password that the user has committed causes no conflict", async () => {
  const text = TEN_LINES.replace("2", "postgres");
  const box = project([scripts([edit("a", "1", "one"), edit("a", "3", "three")], { land: true })], { a: text });
  box.env.POSTGRES_PASSWORD = "postgres";
  expect((await box.json("run", "w.md")).error).toBe(null);
  expect(box.read("a")).toBe(text.replace("1", "one").replace("3", "three"));
});

test("any bytes come back from their seal, and only with the run's key", () => {
  const [cipher, other] = [new SecretCipher(sandbox().root), new SecretCipher(sandbox().root)];
  const secrets = [SECRET, "marzipan-cake"];
  const known = fc.constantFrom(SECRET, `${SECRET}-cake`, ENCODED, encodeURIComponent(SECRET), "[sealed:");
  const part = fc.oneof(
    fc.uint8Array(),
    known.map((text) => Buffer.from(text)),
  );
  const property = fc.property(fc.array(part), (parts) => {
    const bytes = Buffer.concat(parts);
    const sealed = cipher.encrypt(bytes, secrets, Buffer.alloc(0));
    expect(tracesIn(sealed.toString())).toEqual([]);
    expect([cipher.decrypt(sealed), other.decrypt(sealed)]).toEqual([bytes, sealed]);
  });
  fc.assert(property, { seed: 1 });
});

test("a secret in a name or a link is in no object of git's, and is resumed, checked and landed as it was made", async () => {
  const long = `kumquat${"0123456789".repeat(15)}`;
  const first = 'mkdir "d-$API_KEY"; echo 1 > "d-$API_KEY/f"; echo 1 > "gone-$API_KEY"; ln -s "to/$DEPLOY" link; false';
  const work = `if [ -L link ]; then echo 2 >> "d-$API_KEY/f"; rm "gone-$API_KEY" "old-$API_KEY"; else ${first}; fi`;
  const gate = { each: true, run: 'grep -q 2 "d-$API_KEY/f" && ls -l link | grep -qF "to/$DEPLOY"' };
  const box = project([scripts([work], { env, land: true, gate })]);
  box.env.API_KEY = long;
  box.write({ [`old-${long}`]: "old\n", [`stays-${long}`]: "stays\n" });

  const runs = [await box.run("run", "w.md"), await box.run("resume"), await box.run("diff")];

  expect(
    runs.map(({ code }) => code === 0),
    runs[1].stderr,
  ).toEqual([false, true, true]);
  expect(git(box, "status", "--porcelain")).toBe(`?? d-${long}/\n?? link\n?? stays-${long}\n`);
  expect([box.read(`d-${long}/f`), readlinkSync(box.path("link"))]).toEqual(["1\n2\n", `to/${SECRET}`]);
  expect(runs[2].stdout).toContain("b/d-[redacted]/f");
  expect([tracesIn(allObjects(box)), worktrees(box)]).toEqual([[], []]);
  expectNoTrace(box, ...runs);
});

test("a diff has no secret in a name or a link", async () => {
  const box = project([{ id: "work", run: 'echo one > "$A_KEY"; echo two > "$B_KEY"; ln -s "$A_KEY" link' }]);
  Object.assign(box.env, { A_KEY: "kumquat-1", B_KEY: "kumquat-2" });
  const { id } = await box.json("run", "w.md");
  const { stdout: diff } = await box.run("diff", id, "work");
  expect(diff).toContain("b/[redacted]~");
  expect(diff.match(/^\+[^+].*/gm)).toEqual(["+one", "+two", "+[redacted]"]);
  expectNoTrace(box);
});

test("`diff`, `gc` and `land` know the secrets of a run without being given its variables", async () => {
  const landing = scripts(['echo "$API_KEY" > b', "echo c > c"], {
    gate: { each: true, run: "cat b || true; [ ! -e b -o ! -e c ]" },
  });
  const stopped = 'echo "$API_KEY" > d; node -p "btoa(1 + process.env.API_KEY)" > e; touch "$HOME/written"; sleep 600';
  const box = repository([landing, scripts([stopped], { id: "stopped" })]);
  box.env.API_KEY = "kumquat/7 zebra";
  const running = box.start("run", "w.md");
  await until(() => box.exists("../home/written"));
  await running.kill("SIGINT");
  delete box.env.API_KEY;
  const { id } = await box.json("status");

  const results = [await box.run("diff"), await box.run("land"), await box.run("gc", id, "--yes")];

  expect(results[0].stdout.match(/^\+.*\[redacted\]/gm)).toHaveLength(3);
  expect(results[1].stdout + results[1].stderr).toMatch(/fails the gate's command.*\[redacted\]/s);
  expect([box.read("b"), worktrees(box), tracesIn(allObjects(box))]).toEqual(["kumquat/7 zebra\n", [], []]);
  expectNoTrace(box, ...results);
});

test("a commit with a secret in a list in its message is dropped, with a notice", async () => {
  const box = project([scripts(['touch b; git add b; git commit -qm Mine -m "- $DEPLOY"'], { env })]);
  expect((await box.run("run", "w.md")).stderr).toContain("Its commits hold a secret");
  expect(tracesIn(git(box, "log", "--all"))).toEqual([]);
});

test("a secret is known by its fingerprint wherever it lies, and however the text is split", async () => {
  const noise = fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("latin1"));
  const { root } = sandbox();
  new Fingerprints(root, [SECRET]).note();
  const later = new Fingerprints(root, []);
  const property = fc.asyncProperty(noise, noise, fc.nat(60), async (before, after, cut) => {
    const text = before + Buffer.from(SECRET).toString("latin1") + after;
    expect(await later.findIn([text.slice(0, cut), text.slice(cut)])).toEqual([SECRET]);
    expect(await later.findIn([text.replace("zebra", "zebrA")])).toEqual([]);
  });
  await fc.assert(property, { seed: 1 });
});

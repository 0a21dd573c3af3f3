import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Seal } from "../../src/units/secrets/seal.ts";
import { type Sandbox, sandbox } from "../support/pawl.ts";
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
  expect(diff.stdout).not.toContain("early");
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
  const [seal, other] = [new Seal(sandbox().root), new Seal(sandbox().root)];
  const secrets = [SECRET, "marzipan-cake"];
  const known = fc.constantFrom(SECRET, `${SECRET}-cake`, ENCODED, encodeURIComponent(SECRET), "[sealed:");
  const part = fc.oneof(
    fc.uint8Array(),
    known.map((text) => Buffer.from(text)),
  );
  const property = fc.property(fc.array(part), (parts) => {
    const bytes = Buffer.concat(parts);
    const sealed = seal.close(bytes, secrets, Buffer.alloc(0));
    expect(tracesIn(sealed.toString())).toEqual([]);
    expect([seal.open(sealed), other.open(sealed)]).toEqual([bytes, sealed]);
  });
  fc.assert(property, { seed: 1 });
});

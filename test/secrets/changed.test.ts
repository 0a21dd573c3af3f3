// A result that redaction has changed, and a secret that a later command no longer has.
import { expect, test } from "vitest";
import { CONTEXT, inGit, PASS, project, step, useModel } from "../flow/project.ts";
import { expectNoTrace, ref } from "./support.ts";

const FILES = { id: "files", run: "echo src/a.js; echo src/postgres.js", output: "lines" };
const NAME = { id: "files", run: "echo src/postgres.js" };
const from = "steps.files.output";

test.each<[string, object[]]>([
  ["item", [FILES, step("use", "true", { map: { over: from } })]],
  ["variable", [NAME, step("use", "true", { env: { FILE: { from } } })]],
  [
    "route",
    [NAME, { id: "pick", route: { input: from, when: [{ match: "x", step: "end" }], default: "use" } }, step("use")],
  ],
  ["input", [FILES, step("use", CONTEXT, { inputs: [from] })]],
  ["child's input", [FILES, { id: "kid", uses: "./kid.md", inputs: [from] }]],
  ["child's list", [FILES, { id: "kid", uses: "./kid.md", with: { files: { from } } }]],
  ["child's param", [NAME, { id: "kid", uses: "./kid.md", with: { file: { from } } }]],
])("a value that redaction changed never becomes a command's %s", async (_name, steps) => {
  const params = { file: { type: "string", default: "" }, files: { type: "array", default: [] } };
  const box = project(steps, { kid: { params, steps: [step("use")] } });
  box.env.POSTGRES_PASSWORD = "postgres";
  const blocked = {
    status: "blocked",
    error: { code: "VALUE_REDACTED", message: expect.stringContaining("src/[redacted].js") },
  };
  expect(await box.json("run", "w.md")).toMatchObject(blocked);
  expect(await box.json("resume")).toMatchObject(blocked);
  expect(box.lines("ran").filter((line) => line !== "use:src/a.js")).toEqual([]);
  delete box.env.POSTGRES_PASSWORD;
  expect((await box.json("rerun")).status).toBe("completed");
});

test("in git too, a rerun gets past a value that is no longer declared a secret", async () => {
  const box = inGit(project([NAME, step("use", 'echo "$FILE"', { env: { FILE: { from } } })]));
  box.env.POSTGRES_PASSWORD = "postgres";
  expect((await box.json("run", "w.md")).error.code).toBe("VALUE_REDACTED");
  delete box.env.POSTGRES_PASSWORD;
  expect(await box.json("rerun")).toMatchObject({ status: "completed", output: "src/postgres.js" });
});

test("a secret that was replaced before such a rerun stays out of its diffs and away from its judge", async () => {
  const write = { id: "write", env: { DB: ref("db") }, run: 'echo "$DB" > app.conf' };
  const use = step("use", "cp app.conf copy.conf", { env: { FILE: { from } } });
  const box = inGit(project([write, NAME, use], {}, "## use\n\n### gate\n\nIt is copied.\n"));
  const { requests } = await useModel(box, () => PASS);
  box.write({ ".pawl/secrets/db": "kumquat-old-value", ".gitignore": ".pawl/secrets\n" });
  box.env.POSTGRES_PASSWORD = "postgres";
  await box.json("run", "w.md");
  delete box.env.POSTGRES_PASSWORD;
  box.write({ ".pawl/secrets/db": "another-new-value" });
  expect((await box.json("rerun")).status).toBe("completed");
  expect(box.read("copy.conf")).toBe("kumquat-old-value\n");
  for (const shown of [requests[0].text, (await box.run("diff")).stdout]) {
    expect(shown).toContain("+[redacted]");
    expect(shown).not.toContain("kumquat");
  }
});

test("any other rerun keeps a replaced secret out of its output", async () => {
  const box = inGit(project([{ id: "write", run: 'echo "$API_TOKEN" > app.conf' }, step("show", "cat app.conf")]));
  box.env.API_TOKEN = "marzipan-token-1";
  await box.json("run", "w.md");
  box.env.API_TOKEN = "marzipan-token-2";
  expect((await box.json("rerun", "--from", "show")).output).toBe("[redacted]");
});

test("the same text is ordinary data when nothing was redacted", async () => {
  const box = project([
    { id: "files", run: "echo 'a [redacted] b'" },
    step("use", 'echo "$TEXT"', { env: { TEXT: { from } } }),
  ]);
  box.env.POSTGRES_PASSWORD = "postgres";
  expect((await box.json("run", "w.md")).output).toBe("a [redacted] b");
});

test("a credential that no variable holds is neither stored nor sent to a model", async () => {
  const box = project(
    [
      { id: "show", run: "cat .env" },
      { id: "ask", inputs: ["steps.show.output"] },
    ],
    {},
    "## ask\n\nExplain.\n",
  );
  box.write({ ".env": "STRIPE=sk_live_kumquat0123456789abcdef\n" });
  const { requests } = await useModel(box, () => "fine");
  expectNoTrace(box, await box.run("run", "w.md"));
  expect(requests[0].text).toContain("STRIPE=[redacted]");
});

test("a secret stays hidden after it is replaced, and from a shell that lacks it", async () => {
  const steps = [
    { id: "write", env: { DB: ref("db") }, run: 'echo "$DB $API_TOKEN" > app.conf' },
    { id: "pause", wait: { signal: "go" } },
    { id: "show", uses: "./kid.md" },
  ];
  const box = project(steps, { kid: [{ id: "show", run: "cat app.conf" }] });
  box.write({ ".pawl/secrets/db": "kumquat-old-value" });
  box.env.API_TOKEN = "marzipan-token-1";
  const { id } = await box.json("run", "w.md");
  delete box.env.API_TOKEN;
  box.write({ ".pawl/secrets/db": "another-new-value" });
  const signaled = await box.run("signal", id, "go", '"see marzipan-token-1"');
  const resumed = await box.run("resume", "--json");
  expect(resumed.json.steps.slice(1)).toMatchObject([
    { output: "see [redacted]" },
    { output: "[redacted] [redacted]" },
  ]);
  expectNoTrace(box, signaled, resumed);
});

// A result that redaction has changed, and a secret that a later command no longer has.
import { expect, test } from "vitest";
import { project, step, useModel } from "../flow/project.ts";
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
  ["child's param", [NAME, { id: "kid", uses: "./kid.md", with: { file: { from } } }]],
])("a value that redaction changed never becomes a command's %s", async (_name, steps) => {
  const box = project(steps, { kid: { params: { file: { type: "string" } }, steps: [step("use")] } });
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

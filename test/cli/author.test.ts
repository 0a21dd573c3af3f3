import { cpSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { built, checkout, sandbox, workflow } from "../support/pawl.ts";

const routed = workflow(
  {
    params: { kind: { type: "string", default: "bug" } },
    steps: [
      { id: "files", run: "ls", output: "lines" },
      { id: "lint", needs: [], uses: "./child.md" },
      { id: "pick", route: { input: "params.kind", when: [{ match: 'a"|b', step: "review" }], default: "end" } },
      { id: "review", map: { over: "steps.files.output" }, gate: { run: "true", max_loops: 3 } },
    ],
  },
  "## review\nReview it.\n",
);
const files = { "w.md": routed, "child.md": workflow({ steps: [{ id: "inner", run: "touch ran" }] }) };

test("new writes a starter at the project's root that runs as it says, and never overwrites", async () => {
  const box = sandbox({ "pawl.yaml": "", "sub/keep": "" });
  const made = await box.sh("pawl new hello --json", { cwd: "sub" });
  expect(made.json.path).toBe(box.path(".pawl/workflows/hello.md"));
  expect(await box.sh(made.json.next, { cwd: "sub" })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Hello, world"),
  });
  expect((await box.run("run", "workflows/hello")).code).toBe(0);

  box.write({ ".pawl/workflows/hello.md": "mine" });
  expect((await box.json("new", "hello")).error.code).toBe("FILE_EXISTS");
  expect((await box.json("new", "workflows/hello")).error.code).toBe("FILE_EXISTS");
  expect((await box.json("new", "tasks/hello")).error.code).toBe("USAGE");
  expect(box.read(".pawl/workflows/hello.md")).toBe("mine");
  expect((await box.run("new", "ci/my flow.md")).stdout).toContain("pawl run 'ci/my flow.md'");
});

test("check locates every error, and needs no engine", async () => {
  const box = sandbox({ ...files, "bad.md": "---\nsteps:\n  - id: a\n    run: ls\n    tiemout: 1s\n---\n" });
  expect(await box.run("check", "w.md")).toMatchObject({ code: 0, stdout: "✓ w.md\n" });
  const text = await box.run("check", "w.md", "bad.md");
  expect(text.code).toBe(2);
  expect((await box.run("run", "bad.md")).stderr.match(/tiemout/g)).toHaveLength(1);
  expect((await box.run("check")).stdout).toMatch(/^bad\.md:5:5.*✓ child\.md/ms);
  expect(text.stdout).toMatch(/^bad\.md:5:5: error: .*tiemout/m);
  expect(await box.json("check", "w.md", "bad.md")).toMatchObject({
    ok: false,
    files: [{ errors: [] }, { errors: [{ line: 5, column: 5 }] }],
    error: { code: (await box.json("run", "bad.md")).error.code },
  });
});

test("plan shows steps and children as text, JSON and Mermaid", async () => {
  const box = sandbox(files);
  const { stdout } = await box.run("plan", "w.md");
  expect(stdout).toMatch(/lint +uses .*child.*starts at once.*inner +run touch ran$/ms);
  expect(stdout).toContain("map over steps.files.output, 4 at a time");
  expect((await box.json("plan", "w.md")).steps).toHaveLength(4);
  expect((await box.run("plan", "w.md", "--mermaid")).stdout).toBe(`flowchart TD
  s0["files"]
  subgraph s1["lint"]
    s1_0["inner"]
  end
  s2{"pick"}
  s3["review (map, gate)"]
  s0 --> s2
  s1 --> s2
  s2 -->|"a#34;#124;b"| s3
  s2 -->|"(default)"| send(("end"))
`);
});

test("a dry run takes results from --mock, and starts and stores nothing", async () => {
  const steps = [
    { id: "kind", run: "touch ran" },
    { id: "pick", route: { input: "steps.kind.output", when: [{ match: "bug", step: "fix" }], default: "note" } },
    { id: "fix", run: "touch ran" },
    { id: "note", run: "touch ran" },
  ];
  const box = sandbox({ "w.md": workflow({ steps }), "mock.yaml": "kind: bug\nfix: mended\n" });
  const result = await box.run("run", "w.md", "--dry-run", "--mock", "mock.yaml");
  expect(result).toMatchObject({ code: 0, stdout: "mended\n", stderr: expect.stringContaining("note skipped") });
  expect(box.exists("ran")).toBe(false);
  expect(await box.json("list", "--all")).toEqual([]);
});

test("doctor prints each check", async () => {
  const box = sandbox();
  const [checks, { stdout }] = [await box.json("doctor"), await box.run("doctor")];
  expect(checks.length).toBeGreaterThan(0);
  for (const { name } of checks) expect(stdout).toContain(name);
});

test.runIf(process.platform === "linux")("doctor says when koffi is missing, which is no fault", async () => {
  const box = sandbox();
  const koffiIn = (checks: any[]) => checks.find(({ name }) => name === "koffi");
  expect(koffiIn(await box.json("doctor"))).not.toHaveProperty("absent");
  // A copy of the program that can find its SQLite library, and no other package.
  cpSync(dirname(built("pawl")), join(box.root, "copy"), { recursive: true });
  symlinkSync(join(checkout, "node_modules/@photostructure"), join(box.root, "node_modules/@photostructure"));
  const { code, json } = await box.spawn(["node", "../copy/pawl.cjs", "doctor", "--json"]).done;
  expect(koffiIn(json)).toMatchObject({ ok: true, absent: true, detail: expect.stringContaining("missing") });
  expect(code).toBe(0);
});

import { expect, test } from "vitest";
import { sandbox, workflow } from "../support/pawl.ts";

test("a malformed file is refused as what it was given for", async () => {
  const box = sandbox({ "w.md": workflow({ steps: [{ id: "a", run: "true" }] }), "bad.yaml": "a: [1" });
  const codeOf = async (...words: string[]) => (await box.json("run", "w.md", "--dry-run", ...words)).error.code;
  expect(await codeOf("--mock", "bad.yaml")).toBe("MOCK_INVALID");
  expect(await codeOf("--mock", "absent.yaml")).toBe("MOCK_INVALID");
  expect(await codeOf("--params", "bad.yaml")).toBe("PARAMS_INVALID");
});

test("the help for a param that is named like an option says to give it with -p", async () => {
  const box = sandbox({
    "w.md": workflow({ params: { queue: { type: "string" } }, steps: [{ id: "a", run: "true" }] }),
  });
  expect((await box.run("run", "w.md", "--help")).stdout).toContain("-p queue=<string>");
});

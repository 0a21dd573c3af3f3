import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { sandbox } from "../support/pawl.ts";

test("--version prints the package's version", async () => {
  expect(await sandbox().run("--version")).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
});

import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { rootsOf } from "../../src/library/operations/roots.ts";
import { unusedVersions } from "../../src/library/share/unused.ts";
import { sandbox } from "../support/pawl.ts";
import { publish, skill } from "./support.ts";

test("a version is unused once no lock file on this machine pins it and no record mentions it", async () => {
  const box = sandbox({ ".git/HEAD": "", "../other/.git/HEAD": "" });
  const places = rootsOf({ cwd: box.cwd, env: box.env });
  const nextWeek = Date.now() + 7 * 86_400_000;
  const unused = (...records: string[]) => unusedVersions(places, records, nextWeek).map(({ root }) => root);
  const { url } = await publish(box, { "skills/a/SKILL.md": skill("a") });
  const { root: old } = await box.json("add", url);

  // The other project only reads what this one fetched.
  const lock = box.read(".pawl/bundles.lock");
  box.write({ "../other/.pawl/bundles.lock": lock });
  expect((await box.sh("pawl show skills/a", { cwd: "../other" })).code).toBe(0);
  await publish(box, { "skills/b/SKILL.md": skill("b") });
  await box.run("update");
  expect(unused()).toEqual([]);

  box.write({ "../other/.pawl/bundles.lock": `<<<<<<< HEAD\n${lock}` });
  expect(unused()).toEqual([]);

  rmSync(box.path("../other"), { recursive: true });
  expect(unused()).toEqual([old]);
  expect(unused("{}", JSON.stringify({ files: [`${old}/workflows/w.md`] }))).toEqual([]);
  expect(unusedVersions(places, [])).toEqual([]);
});

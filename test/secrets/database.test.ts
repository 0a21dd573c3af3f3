import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { Place } from "../kernel/support.ts";

test("a SQLite file that a program has Pawl make is for its owner alone", async () => {
  const place = new Place();
  await (await place.open()).run(defineWorkflow({ name: "flow" }, () => "done"));
  expect(["", "-wal"].map((suffix) => statSync(place.database + suffix).mode & 0o777)).toEqual([0o600, 0o600]);
});

// Runs that each released version stored must still resume. scripts/fixture.mjs saves them.
import * as fs from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { describe, expect, inject, test } from "vitest";
import { checkout, sandbox } from "../support/pawl.ts";
import { query, reaches, share, startWorker } from "../workers/workers.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");
const VERSIONS = fs.readdirSync(FIXTURES).filter((name) => /^\d/.test(name));
const OUTPUT = "a,b,kid,one,two";

/** For each place where a run stopped: its status there, and the steps that are left to run. */
const STOPS = {
  completed: { status: "completed", markdown: [], code: [] },
  failed: { status: "failed", markdown: ["middle", "last"], code: ["middle", "last"] },
  // The command ended after its engine was killed, and the function's step died with it.
  interrupted: { status: "interrupted", markdown: ["last"], code: ["middle", "last"] },
  approval: { status: "waiting", markdown: ["last"], code: ["last"] },
  sleeping: { status: "waiting", markdown: ["last"], code: ["last"] },
};

async function copyOf(version: string) {
  const box = sandbox();
  const postgres = inject("postgres");
  fs.mkdirSync(box.home);
  extract({ file: join(FIXTURES, version, `${postgres ? "postgres" : "sqlite"}.tar.gz`), cwd: box.home, sync: true });
  if (postgres) await query(await share(box), box.read(join(box.home, "dump.sql")));
  const runs = JSON.parse(box.read(join(box.home, "runs.json")));
  // Under a clock that is set before the fixture was made, the sleep would not be over.
  const stops = Object.entries(STOPS).filter(([stop]) => stop !== "sleeping" || Date.now() > runs.madeAt);
  return { box, runs, stops };
}

test("this version has a fixture: node scripts/fixture.mjs", () => {
  expect(VERSIONS).toContain(JSON.parse(fs.readFileSync(join(checkout, "package.json"), "utf8")).version);
});

describe.each(VERSIONS)("what %s stored", (version) => {
  test("Markdown runs go on from where they stopped", async () => {
    const { box, runs, stops } = await copyOf(version);
    const listed = await box.json("list", "--all");
    for (const [stop, { status, markdown: left }] of stops) {
      const id = runs.markdown[stop];
      box.env.MARKS = box.path(stop);
      // A run keeps the variables that it was made with, until a resume gives it others.
      box.env.MAKING = "";
      if (stop === "approval") await box.run("resume", id);
      const before = listed.find((run: any) => run.id === id)?.status;
      if (stop === "sleeping") await startWorker(box, "--queue", "nap");
      const { output, error } = await (stop === "sleeping"
        ? reaches(box, id, "completed")
        : box.json(stop === "approval" ? "approve" : "resume", id));
      expect([stop, before, error, output, box.lines(stop)]).toEqual([stop, status, null, OUTPUT, left]);
    }
    expect((await box.run("logs", runs.markdown.completed, "child/inner")).stdout).toContain("kid");
  });

  test("code runs go on from where they stopped", async () => {
    const { box, runs, stops } = await copyOf(version);
    for (const [stop, { code: left }] of stops) {
      box.env.MARKS = box.path(stop);
      const { json } = await box.spawn(["node", join(box.home, "code.mjs"), "finish", stop, runs.code[stop]]).done;
      expect([stop, json.output, box.lines(stop)]).toEqual([stop, OUTPUT, left]);
    }
  });
});

test.each(VERSIONS.filter((version) => version !== "0.1.0"))(
  "the checkpoints that %s stored are whole",
  async (version) => {
    const { box, runs } = await copyOf(version);
    const { stdout } = await box.run("diff", runs.files, "edit");
    expect(stdout.match(/^[+-]\w+/gm)).toEqual(["-one", "+two", "+new"]);
  },
);

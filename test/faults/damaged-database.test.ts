import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openSqlite } from "../../src/base/sqlite.ts";
import { BROKEN, CONTEXT, project, step } from "../flow/project.ts";
import { inProcess } from "../support/in-process.ts";
import { expectNothingRaw, explained } from "./support.ts";

/** A failed run whose cause is mended, and a backup of its database. The spools are gone, so only that keeps its work. */
async function stoppedRun() {
  const inputs = ["steps.short.output", "steps.long.output", "steps.child.output"];
  const steps = [step("short"), step("long", "seq 2000"), { id: "child", uses: "./child.md" }];
  const box = project([...steps, step("last", `${BROKEN}; ${CONTEXT} | cksum`, { inputs })], {
    child: [step("inner")],
  });
  const [path, backup] = [join(box.home, "pawl.db"), join(box.root, "backup.db")];
  const sql = (text: string) => {
    const database = openSqlite(path);
    database.exec(`${text}; PRAGMA wal_checkpoint(TRUNCATE)`);
    database.close();
  };
  const restore = () => {
    rmSync(box.home, { recursive: true });
    cpSync(backup, path);
    box.write({ ran: "", mended: "" });
  };
  const { id } = await box.json("run", "w.md");
  sql(`VACUUM INTO '${backup}'`);
  restore();
  const { output } = await box.json("resume");
  restore();
  return { box, id, path, output, sql, restore };
}

const overwrite = (path: string, at: number, bytes: Uint8Array) => {
  const whole = readFileSync(path);
  whole.set(bytes.subarray(0, whole.length - at), at);
  writeFileSync(path, whole);
};

test("a damaged file or row is refused by name, and its backup goes on with no work repeated", async () => {
  const { box, id, path, output, sql, restore } = await stoppedRun();
  const inFile = [`STORE_FAILED: The database ${path}`, "backup"];
  const inRow = [`STORE_DAMAGED: Run ${id}`, "backup"];
  const damages: [() => void, string[]][] = [
    [() => writeFileSync(path, readFileSync(path).subarray(0, 10_000)), [...inFile, "damaged"]],
    [() => writeFileSync(path, "id,name\n1,not a database\n".repeat(100)), [...inFile, "not a SQLite database"]],
    [() => overwrite(path, 4096, new Uint8Array(40_000)), [...inFile, "damaged"]],
    [() => overwrite(path, readFileSync(path).lastIndexOf("TABLE pawl_events"), Buffer.from("TOBLE")), inFile],
    [() => sql("DROP TABLE pawl_events"), [...inFile, "damaged"]],
    [() => sql("DELETE FROM pawl_events WHERE name = 'short'"), inRow],
    [() => sql(`UPDATE pawl_events SET value = '"shirt"' WHERE name = 'short'`), inRow],
    [() => sql("UPDATE pawl_blobs SET body = replace(body, '1999', '1990')"), inRow],
    [() => sql("UPDATE pawl_runs SET labels = '{'"), inRow],
  ];
  for (const [damage, said] of damages) {
    restore();
    damage();
    const refused = await box.run("resume", id);
    explained(refused, refused.code === 3 ? 3 : 2, ...said);
    expect(box.lines("ran")).toEqual([]);
  }
  restore();
  sql("UPDATE pawl_runs SET workflow = 'x' || substr(workflow, 2)");
  expect((await box.run("resume", id)).stderr).toContain("backup");
  restore();
  overwrite(path, readFileSync(path).length - 4096, new Uint8Array(4096));
  expect(await box.json("doctor")).toContainEqual(expect.objectContaining({ name: "database", ok: false }));
  restore();
  expect([(await box.json("resume", id)).output, box.lines("ran")]).toEqual([output, ["last"]]);
});

test("with a damaged database moved away, new runs work", async () => {
  const box = project([step("work")]);
  box.write({ "../pawl/pawl.db": "not a database\n".repeat(100) });
  explained(await box.run("run", "w.md"), 2, "move it away");
  expect((await box.sh('mv "$PAWL_HOME"/pawl.db* .; pawl run w.md')).stdout).toBe("work\n");
});

const DAMAGES = Number(process.env.DAMAGES ?? 30);

test("bytes overwritten anywhere give the right output or an explanation", {
  timeout: 120_000 + DAMAGES * 1000,
}, async () => {
  const { box, id, path, output, restore } = await stoppedRun();
  const pawl = inProcess(box);
  // Most of the file is empty, and damage there shows nothing.
  const used = Array.from(readFileSync(path).entries()).flatMap(([at, byte]) => (byte === 0 ? [] : at));
  const damage = fc.tuple(fc.nat(used.length - 1), fc.uint8Array({ minLength: 1, maxLength: 12 }));
  const endings: Record<string, number> = {};
  for (const [index, bytes] of fc.sample(damage, { seed: 1, numRuns: DAMAGES, unbiased: true })) {
    restore();
    overwrite(path, used[index], bytes);
    const result = await pawl("resume", id, "--json").done;
    const { error } = result.json;
    expectNothingRaw(result);
    if (result.code === 0) expect(result.json.output).toBe(output);
    else expect(error?.hint, result.stdout + result.stderr).toBeTruthy();
    expect(box.lines("ran").filter((unit) => unit !== "last")).toEqual([]);
    endings[error?.code ?? "completed"] = (endings[error?.code ?? "completed"] ?? 0) + 1;
  }
  expect(Object.keys(endings)).toEqual(expect.arrayContaining(["completed", "STORE_DAMAGED", "STORE_FAILED"]));
});

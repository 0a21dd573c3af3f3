import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect } from "vitest";
import { PawlError } from "../../src/base/errors.ts";
import { canonicalJson, sha256 } from "../../src/base/json.ts";
import { checkPaths, loadPlan } from "../../src/library/workflows/index.ts";
import { decodePlan } from "../../src/plan/decode.ts";

export type Files = Record<string, string | Uint8Array>;

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "pawl-plan-")));
afterAll(() => rmSync(scratch, { recursive: true }));

/** A project on disk. `home/` is the user's folder and `bin/` is on PATH, with a `claude` that is never run. */
export function project(files: Files, variables: Record<string, string> = {}) {
  const cwd = mkdtempSync(join(scratch, "p"));
  for (const [name, content] of Object.entries({
    ".git/HEAD": "",
    "bin/claude": "",
    ...files,
  })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content, { mode: 0o755 });
  }
  // Pawl takes no `bwrap` from inside a project. This one passes its trial, unless the files have another.
  mkdirSync(`${cwd}.bin`);
  writeFileSync(`${cwd}.bin/bwrap`, files.bwrap ?? "#!/bin/sh\n", { mode: 0o755 });
  const env = { HOME: join(cwd, "home"), PAWL_HOME: join(cwd, "home"), PATH: `${cwd}/bin:${cwd}.bin`, ...variables };
  return {
    cwd,
    env,
    check: (...paths: string[]) => checkPaths(paths, { cwd, env }),
    /** Every plan that any test freezes must also decode. */
    async load(target = "main.md", options = {}) {
      const loaded = await loadPlan(target, { cwd, env, ...options });
      expect(JSON.stringify(decodePlan(loaded.text, loaded.hash))).toBe(loaded.text);
      return loaded as typeof loaded & { plan: any };
    },
  };
}

export function workflow(frontmatter: string | object, body = "") {
  return `---\n${typeof frontmatter === "string" ? frontmatter : JSON.stringify(frontmatter)}\n---\n${body}`;
}

/** Steps in YAML's flow style, one a line. The first is on line 3. */
export function steps(...each: string[]) {
  return `steps:\n${each.map((step) => `  - { ${step} }`).join("\n")}`;
}

export function freeze(frontmatter: string | object, body = "", files: Files = {}) {
  return project({ "main.md": workflow(frontmatter, body), ...files }).load();
}

export async function refusal(loading: Promise<unknown>) {
  const error = await loading.then(
    () => expect.fail("It was accepted"),
    (thrown) => thrown,
  );
  if (!(error instanceof PawlError)) throw error;
  for (const problem of error.problems ?? []) expect(problem.fix, problem.message).toBeTruthy();
  return error as PawlError & { problems: NonNullable<PawlError["problems"]> };
}

/** Decodes a hand-edited plan whose hash was made to match. */
export function decodeEdited(plan: unknown) {
  const text = canonicalJson(plan);
  return decodePlan(text, sha256(text));
}

export function corrupt(message: string | RegExp) {
  return expect.objectContaining({ code: "PLAN_CORRUPT", message: expect.stringMatching(message) });
}

export function times<T>(length: number, make: (index: number) => T) {
  return Array.from({ length }, (_, index) => make(index));
}

import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { propagateFailures } from "../../src/base/pipelines.ts";

const run = (shell: string, script: string) => {
  const { status, stdout } = spawnSync(shell, ["-e", "-c", script], {
    encoding: "utf8",
    env: { PATH: process.env.PATH },
  });
  return { status, stdout };
};

// In each of these, every pipeline that can fail ends in a filter, so bash's pipefail says what must happen.
test.each([
  "X | tee /dev/null; echo after",
  "X 2>&1 | tee /dev/null | tail -n 1 && echo and || echo or",
  "! X | cat; echo after",
  "X |\n  /bin/cat # a | comment\necho after",
  "X \\\n | LC_ALL=C tail -n 1 >/dev/null\necho after",
  "if X | cat; then echo yes; elif true; then echo no; fi",
  "for i in 1 do done; do X | cat; done; echo after",
  "for i in 1 2; do X; done | tail -n 1; echo after",
  "while read -r line; do X | cat; done <<E\none | cat '\nE\necho after",
  "cat <<-'E' | cat; X | cat\n\ta ) \"\n\tE\necho after",
  'got=$(X | tail -n 1); echo "<$got>"',
  'echo "a | cat $(echo ")" | cat) ${unset:-"}"} $((1 | (2)))" \'| cat\' \\| cat; X | cat',
  "case b in a) echo a;; (b|c) X | cat;; *) echo z\nesac; echo after",
  "f() { X | cat; }\nf | cat; echo after",
  "{ X; echo more; } | cat; echo after",
  "(X) | cat | cat; echo after",
  "exec 9>/dev/null 8>&1; X >&8 | cat >&9; echo after",
  "X | cat & wait $!; echo after",
  "X | tee /no/such/folder/file 2>/dev/null; echo after",
  "echo `echo fine`; X | cat",
])("%j fails exactly when it would with pipefail", (template) => {
  for (const command of ["sh -c 'echo out; exit 3'", "echo out"]) {
    const script = template.replaceAll("X", command);
    const expected = run("bash", `set -o pipefail; ${script}`);
    const got = run("sh", propagateFailures(script));
    expect([got.status === 0, got.stdout]).toEqual([expected.status === 0, expected.stdout]);
  }
});

test("the status is the failing command's", () => {
  expect(run("sh", propagateFailures("(exit 7) | tee /dev/null | tail")).status).toBe(7);
});

test.each(["yes | head -n 1", "! seq 200000 | grep -q 1", "false | sort | cat", "false | cat | sort"])(
  "%j keeps the shell's meaning",
  (script) => expect(run("sh", propagateFailures(script))).toEqual(run("sh", script)),
);

test.each(["x=`false | tail`", "echo 'a | cat", "if true; then false | cat", `${"$(".repeat(9999)} | cat`])(
  "script %# cannot be rewritten",
  (script) => expect(() => propagateFailures(script)).toThrow(SyntaxError),
);

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { secretHistory } from "../../src/process/secret-history.ts";
import { OutputRedactor, redactOutput } from "../../src/secrets/output.ts";

const GITHUB = `ghp_${"a1".repeat(18)}`;
const JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzb21lIn0.c2lnbmF0dXJl";
const KEY = `-----BEGIN RSA PRIVATE KEY-----\n${`${"Ab/9".repeat(16)}\n`.repeat(3)}-----END RSA PRIVATE KEY-----`;

function inAnyPieces(text: string, expected: string, make: () => OutputRedactor) {
  const property = fc.property(fc.array(fc.nat(text.length), { maxLength: 30 }), (places) => {
    const starts = [0, ...places.sort((a, b) => a - b)];
    const redactor = make();
    const passed = starts.map((start, index) => redactor.write(text.slice(start, starts[index + 1])));
    expect(passed.join("") + redactor.end()).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
}

test.each([
  [`A=${GITHUB}\nB=sk_live_${"b2".repeat(12)} and ${JWT}`, "A=[redacted]\nB=[redacted] and [redacted]"],
  [`before\n${KEY}\nafter`, "before\n[redacted]\nafter"],
  [JSON.stringify({ text: `one\n${GITHUB}\n${KEY}` }), '{"text":"one\\n[redacted]\\n[redacted]"}'],
  [`\x1b[1;31m${GITHUB}\x1b[m`, "\x1b[1;31m[redacted]\x1b[m"],
  [`https://hooks.slack.com/services/T0000000/B0000000/${"x1".repeat(12)}.`, "https://[redacted]."],
])("a credential is known by its form, however the output is split: %#", (text, expected) => {
  inAnyPieces(text, expected, () => new OutputRedactor([]));
});

test.each([
  `task-${"a1".repeat(18)} disk-${"a1".repeat(18)}`,
  "sk-1234-fix-the-login-page-again, npm_config_registry, hf_hub_download, ghp_short",
  'if (text.startsWith("-----BEGIN PRIVATE KEY-----")) return;\n-----\n',
  `-----BEGIN CERTIFICATE-----\n${"Ab/9".repeat(32)}\n-----END CERTIFICATE-----`,
])("what only resembles one is left as it is: %#", (text) => {
  inAnyPieces(text, text, () => new OutputRedactor([]));
});

test("a line that is not finished is passed on, unless it may end in a credential", () => {
  const redactor = new OutputRedactor([]);
  expect([redactor.write("Working..."), redactor.write(" ghp_a1"), redactor.write("? ")]).toEqual([
    "Working...",
    " ",
    "ghp_a1? ",
  ]);
});

test("a secret that was replaced is found by its fingerprint, however the output is split", () => {
  const folder = mkdtempSync(join(tmpdir(), "pawl-history-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  secretHistory(folder, ["old-é-value"]).note();
  const history = secretHistory(folder, ["new-value"]);
  const redacted = "😀 [redacted], then [redacted]\nold-é";
  inAnyPieces("😀 old-é-value, then new-value\nold-é", redacted, () => new OutputRedactor(["new-value"], history));
  expect(redactOutput({ note: ["old-é-value"] }, [], history)).toEqual({ note: ["[redacted]"] });
});

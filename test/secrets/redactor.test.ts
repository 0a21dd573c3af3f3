import fc from "fast-check";
import { expect, test } from "vitest";
import { Capture } from "../../src/process/supervisor/capture.ts";
import { REDACTED, Redactor, redact } from "../../src/secrets/redactor.ts";

const json = (text: string) => JSON.stringify(text).slice(1, -1);
const hex = (each: string) => each.charCodeAt(0).toString(16).padStart(4, "0");
const coloured = (text: string) => text.replace(/^(.)(..)/su, "$1\x1b[01;31m\x1b[K$2\x1b(B\x1b[m");
const ENCODINGS: ((text: string) => string)[] = [
  (text) => text,
  json,
  (text) => json(json(text)),
  (text) => json(text).replace(/[^ -~]|[<>&]/g, (each) => `\\u${hex(each)}`),
  (text) => json(text).replaceAll("/", "\\/"),
  coloured,
  (text) => json(coloured(text)),
  encodeURI,
  encodeURIComponent,
  (text) => encodeURIComponent(encodeURIComponent(text)),
  (text) => encodeURIComponent(text).replace(/%../g, (each) => each.toLowerCase()),
  (text) => new URLSearchParams({ "": text }).toString().slice(1),
];

const character = fc.constantFrom(...`abcXYZ019 "'\\/%+=&<?.*$(é日😀\n\t`, "%25", "\\\\");
const secrets = fc.string({ unit: character, minLength: 8, maxLength: 70 }).map((text) => `s${text}t`);
const cuts = fc.array(fc.nat(400), { maxLength: 12 });

/** What the supervisor would spool if these bytes came cut at these places. */
function spooled(text: string, secret: string, places: number[]) {
  let kept = "";
  const capture = new Capture((piece) => (kept += piece), { secrets: [secret] });
  const bytes = Buffer.from(text);
  const edges = [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (const [index, edge] of edges.slice(1).entries()) capture.add(bytes.subarray(edges[index], edge));
  capture.end();
  return kept;
}

test("a secret is replaced in every encoding, wherever the writes are cut, and nothing else is", () => {
  const holds = fc.property(secrets, fc.constantFrom(...ENCODINGS), cuts, (secret, encode, places) => {
    const text = `1.10.1 é ${encode(secret)}, again${encode(secret)}`;
    expect(spooled(text, secret, places)).toBe(`1.10.1 é ${REDACTED}, again${REDACTED}`);
  });
  fc.assert(holds, { seed: 1, numRuns: 400 });
});

test("and in base64, at any alignment, wrapped at any column, in either alphabet, and inside JSON or a URL", () => {
  const dress = fc.constantFrom<(text: string) => string>(
    (text) => text,
    (text) => text.replaceAll("+", "-").replaceAll("/", "_"),
    (text) => text.replace(/.{76}/g, "$&\n"),
    (text) => text.replace(/.{64}/g, "$&\r\n"),
    (text) => json(text.replace(/.{76}/g, "$&\n")),
    encodeURIComponent,
  );
  const holds = fc.property(secrets, fc.nat(60), dress, cuts, (secret, before, dressed, places) => {
    const text = dressed(Buffer.from(`${"\0".repeat(before)}${secret}\0\0\0`).toString("base64"));
    const kept = spooled(text, secret, places);
    expect(kept).toContain(REDACTED);
    // Zeros are all A. What else is left is a digit shared with a neighbour at each end, and three before an early wrap.
    expect(kept.replaceAll(REDACTED, "").replace(/\\n|%3D|[A=\s]|%(?=2[BF])2/g, "").length).toBeLessThanOrEqual(5);
  });
  fc.assert(holds, { seed: 2, numRuns: 400 });
});

test("how a text is cut never changes what comes out", () => {
  const word = (least: number, most: number) =>
    fc.string({ unit: fc.constantFrom(..."ab\\%"), minLength: least, maxLength: most });
  const holds = fc.property(fc.array(word(1, 6), { maxLength: 3 }), fc.array(word(0, 30)), (hidden, pieces) => {
    const redactor = new Redactor(hidden);
    const streamed = pieces.map((piece) => redactor.write(piece)).join("") + redactor.end();
    expect(streamed).toBe(redact(pieces.join(""), hidden));
    for (const secret of hidden) expect(streamed.replaceAll(REDACTED, "|")).not.toContain(secret);
  });
  fc.assert(holds, { seed: 3, numRuns: 300 });
});

test("secrets that overlap or hold one another leave nothing behind", () => {
  expect(redact("<abcdefgh12345678> <abcdefgh1234wxyz>", ["abcdefgh", "abcdefgh12345678", "efgh1234wxyz"])).toBe(
    `<${REDACTED}> <${REDACTED}>`,
  );
});

test("a whole line is passed on at once, and the start of a secret when it turns out to be none", () => {
  const redactor = new Redactor(["hunter2-hunter2"]);
  for (const last of "abcdehHWY019") expect(redactor.write(`line ${last}\n`)).toBe(`line ${last}\n`);
  expect([redactor.write("a hunt"), redactor.write("ing\nhunter"), redactor.end()]).toEqual([
    "a ",
    "hunting\n",
    "hunter",
  ]);
});

test("the lines of a key are found when indented", () => {
  const lines = ["first-line-of-a-made-up-key", "second-line-of-a-made-up-key"];
  expect(redact(`1: ${lines[0]}\n2: ${lines[1]}`, [lines.join("\n")])).toBe(`1: ${REDACTED}\n2: ${REDACTED}`);
});

test("a value is redacted in its keys and numbers too", () => {
  expect(redact({ 12345678: [12345678, 1, null, "x12345678"] }, ["12345678"])).toEqual({
    [REDACTED]: [REDACTED, 1, null, `x${REDACTED}`],
  });
});

test("the limit on a log cannot cut a secret in two", () => {
  let kept = "";
  const capture = new Capture((piece) => (kept += piece), { secrets: ["zzzzyyyyxxxx"] }, 6);
  capture.add(Buffer.from(`zzzzyyyyxxxx${".".repeat(100_000)}`));
  capture.end();
  expect(kept).toMatch(/^\[redac\n\[\d+ bytes are left out here\]\n\.+$/);
});

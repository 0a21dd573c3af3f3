import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SpoolReader } from "../../src/process/reader.ts";
import { appendRecord } from "../../src/process/spool.ts";
import { Capture } from "../../src/process/supervisor/capture.ts";
import { rig } from "./rig.ts";

const text = fc.string({ unit: "binary", minLength: 1 });

test("a spool that is cut or changed anywhere gives a true beginning and no end", () => {
  const path = join(rig().root, "spool");
  const read = () => {
    const texts: string[] = [];
    const reader = new SpoolReader(path, (_stream, piece) => texts.push(piece));
    reader.catchUp();
    return { texts, ended: reader.ending !== undefined };
  };
  const property = fc.property(fc.array(text), fc.nat(), fc.nat(255), (texts, place, flip) => {
    const fd = openSync(path, "w");
    for (const piece of texts) appendRecord(fd, "stdout", piece);
    appendRecord(fd, "end", "{}");
    closeSync(fd);
    expect(read()).toEqual({ texts, ended: true });
    const bytes = readFileSync(path);
    const at = place % bytes.length;
    bytes.writeUInt8(bytes.readUInt8(at) ^ flip, at);
    writeFileSync(path, flip < 64 ? bytes.subarray(0, at) : bytes);
    const damaged = read();
    expect(damaged).toEqual({ texts: texts.slice(0, damaged.texts.length), ended: false });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("text is captured whole, wherever reads and the limit split it", () => {
  const property = fc.property(text, fc.integer({ min: 1, max: 9 }), fc.nat(40), (whole, step, limit) => {
    const pieces: Buffer[] = [];
    const capture = new Capture((piece) => pieces.push(Buffer.from(piece)), { secrets: [] }, limit);
    const bytes = Buffer.from(whole);
    for (let at = 0; at < bytes.length; at += step) capture.add(bytes.subarray(at, at + step));
    capture.end();
    expect(pieces.join("")).toBe(whole);
  });
  fc.assert(property, { seed: 1 });
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { PieceRedactor } from "../../src/secrets/pieces.ts";
import { Redactor } from "../../src/secrets/redactor.ts";
import { SECRET } from "./support.ts";

const PIECES = { where: { role: "assistant" }, member: "content" };

const cut = (text: string, places: number[]) =>
  [0, ...places.map((place) => place % text.length).sort((a, b) => a - b)].map((start, index, starts) =>
    text.slice(start, starts[index + 1]),
  );

test("a secret is found however events and writes split it, and all else keeps its order", () => {
  const places = fc.array(fc.nat(), { maxLength: 20 });
  const property = fc.property(places, places, (events, writes) => {
    const said = cut(`It is ${SECRET}, not kum`, events).map((content) => ({ role: "assistant", content }));
    const stream = `${said.map((event) => JSON.stringify(event)).join("\n")}\n{"role":"tool"}\nno JSON`;
    const redactor = new PieceRedactor(PIECES, new Redactor([SECRET]));

    const passed = cut(stream, writes).map((text) => redactor.write(text));

    const lines = (passed.join("") + redactor.end()).split("\n");
    expect(lines.splice(-2)).toEqual(['{"role":"tool"}', "no JSON"]);
    expect(lines.map((line) => JSON.parse(line).content).join("")).toBe("It is [redacted], not kum");
  });
  fc.assert(property, { seed: 1 });
});

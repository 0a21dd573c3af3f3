// All of search by meaning that needs no download. `meaning.model.test.ts` has the rest.
import * as fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bundlesIn } from "../../src/library/bundle-order.ts";
import { MODEL, SHAPE } from "../../src/library/embeddings/model.ts";
import { sentencesOf } from "../../src/library/embeddings/sentences.ts";
import { freshVectors } from "../../src/library/embeddings/vectors.ts";
import { rootsOf } from "../../src/library/operations/roots.ts";
import { freshIndex } from "../../src/library/search/refresh.ts";
import { listen } from "../share/support.ts";
import { sandbox } from "../support/pawl.ts";
import { library, skill } from "./support.ts";

const QUOKKA = { "a/SKILL.md": skill("a", "Feeds the quokka") };

describe("enabling", () => {
  test("nothing is downloaded before it, and only the pinned files are taken", async () => {
    const asked: unknown[] = [];
    const box = sandbox(QUOKKA);
    box.env.HF_ENDPOINT = await listen(({ url }, response) => response.end(String(asked.push(url))));
    expect(await box.run("search", "quokka", "--json")).toMatchObject({ stderr: "", json: [{ ref: "skills/a" }] });
    expect([await box.json("embeddings"), asked]).toMatchObject([{ enabled: false, notice: null }, []]);

    expect((await box.json("embeddings", "enable")).error.code).toBe("INTEGRITY_MISMATCH");
    expect(asked).toEqual([`/${MODEL.name}/resolve/${MODEL.revision}/tokenizer.json`]);
    expect(await box.json("embeddings", "status")).toMatchObject({ enabled: false, bytes: 0 });
  });

  test("a hub that refuses, and a folder without the files, are each named", async () => {
    const box = sandbox();
    box.env.HF_ENDPOINT = await listen((_, response) => response.writeHead(403).end());
    const refused = { code: "FETCH_FAILED", message: expect.stringContaining("answered 403") };
    expect((await box.json("embeddings", "enable")).error).toMatchObject(refused);
    const absent = { code: "NOT_FOUND", message: expect.stringContaining(box.path("none/tokenizer.json")) };
    expect((await box.json("embeddings", "enable", "none")).error).toMatchObject(absent);
  });

  test("a folder is read, and not fetched", async () => {
    const box = sandbox({ "model/tokenizer.json": "{}" });
    expect((await box.run("embeddings", "enable", "model")).stderr).toMatch(/^Reading the model/);
  });

  test.each([
    ["missing", {}],
    ["damaged", { "../pawl/models/all-MiniLM-L6-v2.bin": "not a model" }],
  ])("a %s model gives one notice, and results by words", async (word, files) => {
    const box = sandbox({ ...QUOKKA, "../pawl/embeddings-enabled": "", ...files });
    const notice = new RegExp(`^The embedding model is ${word}.*pawl embeddings enable\n$`);
    for (const [index, command] of ["search", "curate", "search"].entries()) {
      const { code, json, stderr } = await box.run(command, "quokka", "--json");
      expect([code, json]).toMatchObject([0, [{ ref: "skills/a" }]]);
      expect(stderr).toMatch(index === 0 ? notice : /^$/);
    }
    expect(await box.run("doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining(`model is ${word}`) });
    expect((await box.run("embeddings", "status")).code).toBe(1);
    await box.run("embeddings", "disable");
    expect((await box.run("search", "quokka", "--json")).stderr).toBe("");
  });
});

describe("vectors", () => {
  /** Each text gets a vector of its own, and is noted. */
  function embedding(project: ReturnType<typeof library>, cwd = project.caller.cwd, stopAt = -1) {
    const places = rootsOf({ ...project.caller, cwd });
    const texts: string[] = [];
    const embed = (text: string) => {
      if (texts.length === stopAt) throw new Error("interrupted");
      texts.push(text);
      return Float32Array.from({ length: SHAPE.width }, (_, at) => text.charCodeAt(at) || 0);
    };
    const bundles = bundlesIn(places).filter(({ name }) => name !== "pawl");
    return freshVectors(places, freshIndex(places, bundles), embed).then(({ values, scales }) => ({
      texts,
      vectors: [[...values], [...scales]],
    }));
  }

  test("only new content is embedded: not a copy, a move or what another project has, and never a secret", async () => {
    const project = library({ ...QUOKKA, "copy/a/SKILL.md": QUOKKA["a/SKILL.md"], ".pawl/secrets/key": "hunter2" });
    const embedded = async (cwd?: string) => (await embedding(project, cwd)).texts.map((text) => text.trim()).sort();
    expect(await embedded()).toEqual(["a: Feeds the quokka", "key:"]);
    fs.renameSync(project.path("copy"), project.path("moved"));
    expect(await embedded()).toEqual([]);
    project.write({ "a/SKILL.md": skill("a", "Feeds the wombat"), "../other/a/SKILL.md": QUOKKA["a/SKILL.md"] });
    expect(await embedded()).toEqual(["a: Feeds the wombat"]);
    expect(await embedded(project.path("../other"))).toEqual([]);
  });

  test("after any edits they equal those made from nothing", () => {
    const edit = fc.tuple(fc.constantFrom(..."abcd"), fc.option(fc.constantFrom("red", "tan", "sky")));
    const property = fc.asyncProperty(fc.array(edit, { minLength: 6 }), async (edits) => {
      const project = library();
      for (const [name, text] of edits) {
        if (text === null) project.remove(name);
        else project.write({ [`${name}/SKILL.md`]: text });
        await embedding(project);
      }
      const { vectors } = await embedding(project);
      project.remove("../pawl/index");
      expect(vectors).toEqual((await embedding(project)).vectors);
    });
    return fc.assert(property, { seed: 1, numRuns: 10 });
  });

  test("interrupted work is taken up again, and searches at once share it", async () => {
    const notes = Array.from({ length: 130 }, (_, index) => [`.pawl/facts/${index}.md`, "Fact"]);
    const project = library(Object.fromEntries(notes));
    await expect(embedding(project, undefined, 110)).rejects.toThrow("interrupted");
    const both = await Promise.all([embedding(project), embedding(project)]);
    expect(both.map(({ texts }) => texts.length)).toEqual([30, 0]);
  });
});

describe("a query's sentences", () => {
  test.each([
    ["pdf tables", ["pdf tables"]],
    [
      "Goal:\r\nRead the v1.2 report. Then draw a bar chart! Thanks",
      ["Goal: Read the v1.2 report.", "Then draw a bar chart! Thanks"],
    ],
    ["如何部署数据库集群", []],
    ["?! 404", []],
  ])("of %j are %j", (query, sentences) => {
    expect(sentencesOf(query)).toEqual(sentences);
  });

  test("keep every word, in order", () => {
    const words = fc.array(fc.constantFrom("red", "tan.", "sky?", "oak\n", "elm\r\n\r\n"), {
      minLength: 1,
      maxLength: 60,
    });
    const property = fc.property(words, (given) => {
      expect(sentencesOf(given.join(" ")).join(" ").split(/\s+/)).toEqual(given.map((word) => word.trim()));
    });
    fc.assert(property, { seed: 1 });
  });
});

test("curate blames its budget only when something matches", async () => {
  const box = sandbox(QUOKKA);
  expect((await box.run("curate", "marmalade")).stderr).toBe("Nothing matches.\n");
  expect((await box.run("curate", "quokka", "--tokens", "5")).stderr).toContain("budget is too small");
});

// Search with the real model, which is downloaded once from Hugging Face. The requests and labels are model-written.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { download } from "../../src/library/download.ts";
import { openModel } from "../../src/library/embeddings/embedder.ts";
import { MODEL } from "../../src/library/embeddings/model.ts";
import { rootsOf } from "../../src/library/operations/roots.ts";
import { listen } from "../share/support.ts";
import { Sandbox, sandbox } from "../support/pawl.ts";
import { startUi } from "../web/support.ts";
import { skill } from "./support.ts";

const SKILLS = {
  "sql-tuning": "Optimize SQL queries with indexes and execution plans",
  "key-rotation": "Rotate credentials and revoke compromised API tokens",
  i18n: "Localize an interface: translation catalogs, plurals and locales",
  a11y: "Audit WCAG accessibility, ARIA roles and screen reader support",
  "cloud-costs": "Reduce AWS spending through rightsizing and reserved instances",
  postmortem: "Write a blameless incident report after an outage",
  spreadsheets: "Create and edit Excel workbooks with formulas",
  "git-history": "Rebase, bisect and recover lost commits",
  "image-editing": "Crop, resize and convert pictures",
  "release-notes": "Draft a changelog from merged pull requests",
  docker: "Build small container images",
  "api-design": "Design REST endpoints and pagination",
  zh: "如何部署数据库集群",
  zh2: "代码评审的步骤",
};
const FILES = Object.fromEntries(Object.entries(SKILLS).map(([name, text]) => [`${name}/SKILL.md`, skill(name, text)]));
const SLOW = "my database is really slow";
const MODEL_FILE = "../pawl/models/all-MiniLM-L6-v2.bin";

let shared: Sandbox;
beforeAll(async () => {
  shared = new Sandbox();
  const hub = process.env.HF_ENDPOINT || "https://huggingface.co";
  fs.mkdirSync(shared.path("../model"));
  for (const { name } of MODEL.files) {
    const body = await download(`${hub}/${MODEL.name}/resolve/${MODEL.revision}/${name}`);
    await fs.promises.writeFile(shared.path(`../model/${name}`), body);
  }
  expect(await shared.json("embeddings", "enable", "../model")).toMatchObject({ enabled: true, notice: null });
}, 600_000);
afterAll(() => shared.dispose());

/** A project with the skills above, and the model enabled. */
function enabled() {
  const box = sandbox(FILES);
  fs.cpSync(shared.home, box.home, { recursive: true });
  return box;
}

const refsOf = (hits: { ref: string }[]) => hits.map(({ ref }) => ref);
const search = async (box: Sandbox, query: string) => refsOf(await box.json("search", query));

// The first values that Hugging Face's transformers gives, with PyTorch in 32 bits.
test.each([
  ["Rotate the signing keys of a service", [-0.03, 0.007, -0.031, -0.116, -0.07, -0.01, 0.069, -0.012]],
  ["Déployer l’éditeur: C++ & naïve_tokenization, 100%!", [-0.061, 0.069, 0.018, -0.008, 0.006, -0.033, 0.024, 0.063]],
])("the vector of %j is the reference's", (text, start) => {
  const vector = openModel(rootsOf(shared)).embed(text);
  expect([...vector.subarray(0, start.length)]).toEqual(start.map((value) => expect.closeTo(value, 2)));
});

test.each([
  [SLOW, "sql-tuning"],
  ["somebody leaked our password", "key-rotation"],
  ["make the app available in French and German", "i18n"],
  ["can blind people use our website", "a11y"],
  ["our Amazon bill is too high", "cloud-costs"],
  ["the site went down last night and I must explain why", "postmortem"],
])("%j, which words alone miss, has %s in the first three", async (query, name) => {
  expect(await search(sandbox(FILES), query)).not.toContain(`skills/${name}`);
  expect((await search(enabled(), query)).slice(0, 3)).toContain(`skills/${name}`);
});

test("a name, a rare word and another script rank as they do by words, and nonsense finds nothing", async () => {
  const box = enabled();
  box.write({ ".pawl/facts/errors.md": `${"The office has a kitchen. ".repeat(40)} See ZX_4711.` });
  expect((await search(box, "docker"))[0]).toBe("skills/docker");
  expect((await search(box, "ZX_4711"))[0]).toBe("facts/errors");
  expect(await search(box, "数据库")).toEqual(["skills/zh"]);
  expect(await search(box, "marmalade giraffe")).toEqual([]);
  expect(await box.json("search", SLOW, "--type", "secret")).toEqual([]);
});

test("made-up words and another subject find nothing, and a weak match has a low score", async () => {
  const box = enabled();
  for (const query of ["xyzzy plugh", "zzzz", "asdfgh qwerty", "foo bar baz", "lorem ipsum dolor sit amet"])
    expect(await search(box, query), query).toEqual([]);
  const hits = await box.json("search", "our Amazon bill is too high");
  expect(hits).toMatchObject([{ ref: "skills/cloud-costs", score: expect.toSatisfy((score) => score < 0.8) }]);
});

test("an edit, a new file and a removal show in the next result", async () => {
  const box = enabled();
  const query = "my puppy is sick";
  expect(await search(box, query)).not.toContain("skills/docker");
  box.write({ "docker/SKILL.md": skill("docker", "Veterinary care for dogs") });
  expect((await search(box, query))[0]).toBe("skills/docker");
  fs.renameSync(box.path("docker"), box.path("pets"));
  expect((await search(box, query))[0]).toBe("skills/pets");
  fs.rmSync(box.path("pets"), { recursive: true });
  expect(await search(box, query)).not.toContain("skills/pets");
});

test("curate, MCP and the dashboard go by meaning, and the servers tell of damage and recover from it", async () => {
  const box = enabled();
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: "pawl", args: ["mcp"], cwd: box.cwd, env: box.env }));
  onTestFinished(() => client.close());
  const overMcp = async () => {
    const { content } = await client.callTool({ name: "search", arguments: { query: SLOW } });
    return (content as { text: string }[]).map(({ text }) => text);
  };
  const ui = await startUi(box);
  expect((await box.json("curate", SLOW))[0]).toMatchObject({ text: FILES["sql-tuning/SKILL.md"] });
  expect(refsOf(JSON.parse((await overMcp())[0]))[0]).toBe("skills/sql-tuning");
  expect(refsOf(await ui.call("search", { query: SLOW }))[0]).toBe("skills/sql-tuning");

  const model = fs.readFileSync(box.path(MODEL_FILE));
  box.write({ [MODEL_FILE]: model.with(1_000_000, model[1_000_000] ^ 1) });
  expect([await overMcp(), await overMcp()]).toEqual([["[]", expect.stringContaining("is damaged")], ["[]"]]);
  expect((await ui.call("embeddings")).notice).toContain("is damaged");
  await box.run("embeddings", "enable", shared.path("../model"));
  expect(refsOf(await ui.call("search", { query: SLOW }))[0]).toBe("skills/sql-tuning");
});

test("enable downloads once and shows its progress, a broken download leaves nothing, and disable removes all", async () => {
  const box = sandbox(FILES);
  let [requests, isBroken] = [0, true];
  box.env.HF_ENDPOINT = await listen(({ url = "" }, response) => {
    requests++;
    const file = fs.readFileSync(join(shared.path("../model"), url.slice(dirname(url).length)));
    response.writeHead(200, { "content-length": file.length });
    if (isBroken && url.endsWith("safetensors")) response.write(file.subarray(0, 1e6), () => response.destroy());
    else response.end(file);
  });
  const kept = () =>
    (fs.readdirSync(box.home, { recursive: true }) as string[]).filter((name) => /\.|enabled/.test(name));
  await search(box, SLOW);
  expect([(await box.json("embeddings", "enable")).error.code, kept()]).toEqual(["FETCH_FAILED", []]);

  [requests, isBroken] = [0, false];
  expect((await box.run("embeddings", "enable")).stderr).toMatch(/Fetching the model \(91 MB\) \[#+-+\] 50%/);
  await box.run("embeddings", "enable");
  expect([(await search(box, SLOW))[0], requests, kept().length]).toEqual(["skills/sql-tuning", 2, 3]);

  expect(await box.json("embeddings", "disable")).toMatchObject({ enabled: false, bytes: 0 });
  expect([await search(box, SLOW), kept()]).toEqual([[], []]);
});

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { resolveParams } from "../../src/plan/params.ts";
import { Vault } from "../../src/secrets/vault.ts";
import { type Files, freeze, project, refusal, steps, workflow } from "../plan/project.ts";
import { ref, SECRET, tracesIn } from "./support.ts";

const ISSUED = [`ghp_${"a1".repeat(18)}`, `sk-ant-api03-${"b2".repeat(20)}`, `AKIA${"Z".repeat(16)}`];

describe("an env file", () => {
  async function open(text: string | Uint8Array, files: Files = {}) {
    const all = { "env/e.env": text, "secrets/s": SECRET, ...files };
    const { plan } = await freeze(steps("id: a, run: ls, env: [env/e]"), "", all);
    return new Vault({}).open({ env: {}, envSources: plan.steps[0].unit.envSources });
  }

  test("is read as people save it", async () => {
    const text = `# note\nexport A=1 # why\nB = "x # y"\nC='one\ntwo#2\nthree'\nD=\n\nE=\${secrets/s}!\nF_KEY=12345678\nG=$HOME`;
    const env = { A: "1", B: "x # y", C: "one\ntwo#2\nthree", D: "", E: `${SECRET}!`, F_KEY: "12345678", G: "$HOME" };
    for (const form of [text, `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`]) {
      const opened = await open(form, { "secrets/s": `\ufeff${SECRET}\r\n` });
      expect([opened.env, opened.secrets]).toEqual([env, ["12345678", SECRET]]);
    }
  });

  test("finds a secret in the user's bundle, unless its own has one", async () => {
    const files = { "home/secrets/s": "the user's", "home/secrets/u": "only the user's" };
    expect((await open(`S=${ref("s")}\nU=${ref("u")}`, files)).env).toEqual({ S: SECRET, U: "only the user's" });
  });

  test.each<[string | Uint8Array, string]>([
    ["A=1\nkumquat", "Line 2 of"],
    ["A=zebra#marzipan", "would cut its value short"],
    ["A=#marzipan", "would cut its value short"],
    [Buffer.from("\ufeffA=1", "utf16le"), "not UTF-8"],
    [`A=${ref("absent")}`, "needs the secret absent"],
    [`A=${ref("empty")}`, "is empty"],
    [`A=${ref("../secrets/s")}`, "must name a secret"],
    [`A=\${{ secrets.s }}`, "must name a secret"],
  ])("%#: is refused without being quoted", async (text, words) => {
    const { message } = await refusal(open(text, { "secrets/empty": "\n" }));
    expect([message, tracesIn(message)]).toEqual([expect.stringContaining(words), []]);
  });

  test("is frozen as its path; a missing one stops a run, and `check` only warns", async () => {
    const main = (name: string) => workflow(steps(`id: a, run: ls, env: [env/${name}]`));
    const { cwd, load, check } = project({
      "main.md": main("prod"),
      "slip.md": main("prdo"),
      "env/prod.env": "A=zebra",
    });
    const { plan, text } = await load();
    expect([plan.steps[0].unit.envSources[0].from, tracesIn(text)]).toEqual([join(cwd, "env/prod.env"), []]);
    const { code, message } = await refusal(load("slip.md"));
    expect([code, message]).toEqual(["NOT_FOUND", expect.stringContaining("Did you mean env/prod?")]);
    expect(await check("slip.md")).toMatchObject([{ errors: [], warnings: [{ line: 3 }] }]);
  });
});

test.each([
  [`env: { A: ${ISSUED[0]} }`, "would be stored"],
  [`env: { A: '\${{ secrets.A }}' }`, "has a malformed reference to a secret"],
  ["env: [env/../x]", "leaves its folder"],
])("%s is refused", async (keys, words) => {
  const { message } = await refusal(freeze(steps(`id: a, run: ls, ${keys}`)));
  expect([message.includes(words), message.includes(ISSUED[0])]).toEqual([true, false]);
});

test.each(["run: ls, env: { DB_PASSWORD: postgres }", `run: 'echo ${ref("a")}'`])("%s gets a warning", async (keys) => {
  expect((await freeze(steps(`id: a, ${keys}`))).warnings).toHaveLength(1);
});

describe("a param", () => {
  const give = (name: string, value: any, schema = {}) =>
    resolveParams({ name: "w", params: { [name]: { schema, required: false } } }, { [name]: value });

  test.each<[string, any]>([
    ["token", "kumquat-1"],
    ["apiKey", "kumquat-1"],
    ["DB_PASSWORD", "kumquat-1"],
    ["options", { auth: [{ "client-secret": "kumquat-1" }] }],
    ["url", "postgres://me:zebra@localhost/db"],
    ...ISSUED.map((key): [string, any] => ["note", `Bearer ${key}`]),
  ])("%#: %s is refused, unless its author says that it is no credential", async (name, value) => {
    const { code, message, hint } = await refusal((async () => give(name, value))());
    expect([code, tracesIn(message + hint)]).toEqual(["PARAMS_INVALID", []]);
    expect(hint).toMatch(/\.pawl\/secrets\/.*x-secret: false/);
    expect(give(name, value, { "x-secret": false })).toEqual({ [name]: value });
  });

  test.each<[string, any]>([
    ["issue_key", "PROJ-12345"],
    ["max_tokens", "100000000"],
    ["token", "comma"],
    ["commit", "3f786850e387550fdab836ed7e6dc881de23001b"],
    ["branch", "task-12-rename-the-settings-page"],
    ["url", "ssh://git@localhost:22/a@b"],
  ])("%s = %j is taken", (name, value) => expect(give(name, value)).toEqual({ [name]: value }));
});

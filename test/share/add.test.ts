import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, test } from "vitest";
import { sandbox, workflow } from "../support/pawl.ts";
import { appIn, listen, publish, skill, tarball } from "./support.ts";

const LOCK = ".pawl/bundles.lock";
const integrity = (bytes: Buffer) => `sha512-${createHash("sha512").update(bytes).digest("base64")}`;

describe("git", () => {
  test("a teammate's clone gets the pinned commit, and update shows what has changed since", async () => {
    const box = sandbox();
    const first = await publish(box, { "skills/review/SKILL.md": skill("review"), "knowledge/old.md": "old\n" });
    expect(await box.json("add", first.url)).toMatchObject({ name: "team", pin: first.commit, assets: 2 });
    const next = await publish(
      box,
      { "skills/review/SKILL.md": skill("review", "Run the tests."), "secrets/TOKEN": "hush-hush-hush" },
      "rm knowledge/old.md",
    );
    await box.sh("git init -q && git add -A && git commit -qm lock && git clone -q . ../clone");
    const mate = (script: string) => box.sh(script, { cwd: "../clone", env: { PAWL_HOME: box.path("../mate") } });

    expect((await mate("pawl bundles")).stdout).toContain("run pawl install");
    const [{ root, pin }] = (await mate("pawl install --json")).json;
    expect([pin, readFileSync(join(root, "skills/review/SKILL.md"), "utf8")]).toEqual([first.commit, skill("review")]);

    const { stdout } = await box.run("update", "--dry-run", "--diff");
    expect(stdout).toMatch(/removed +knowledge\/old\.md.*added +secrets\/TOKEN.*-Do it well\.\n\+Run the tests\./s);
    expect(stdout).not.toContain("hush");
    expect(box.read(LOCK)).toContain(first.commit);
    await box.run("update");
    expect(JSON.parse(box.read(LOCK)).bundles).toEqual([{ name: "team", source: first.url, pin: next.commit }]);

    await box.run("remove", "team");
    expect(await box.json("bundles")).toEqual([]);
  });

  test("a tag, a short commit and github: each name their commit", async () => {
    const box = sandbox();
    const { url, commit } = await publish(box, { "skills/a/SKILL.md": skill("a") });
    const next = await publish(box, { "skills/b/SKILL.md": skill("b") }, "git tag -a v1 -m one");
    box.write({ "../home/.gitconfig": `[url "${url}"]\n insteadOf = https://github.com/acme/skills.git\n` });
    const app = appIn(box);

    expect(await app.addBundle("github:acme/skills#v1", {})).toMatchObject({ name: "skills", pin: commit, assets: 1 });
    expect(await app.addBundle(`../team#${commit.slice(0, 8)}`, {})).toMatchObject({ name: "team", pin: commit });
    expect(await app.updateBundles(["skills"], {})).toMatchObject([{ pin: commit, changes: [] }]);
    expect(await app.updateBundles(["skills"], { to: "github:acme/skills#main" })).toMatchObject([
      { pin: next.commit, changes: [{ file: "skills/b/SKILL.md", change: "added" }] },
    ]);
    await expect(app.addBundle(`${url}#v9`, { name: "x" })).rejects.toMatchObject({ code: "FETCH_FAILED" });
    await expect(app.addBundle(url, {})).rejects.toMatchObject({ code: "BUNDLE_EXISTS" });
  });

  test("no hook or filter runs, and a repository cannot hide a file", async () => {
    const box = sandbox();
    const files = {
      "skills/a/SKILL.md": skill("a"),
      ".gitattributes": "*.md filter=spy export-ignore\n",
      "scripts/x": "#!/bin/sh\n",
    };
    const { url } = await publish(box, files);
    const spy = `#!/bin/sh\ntouch ${box.path("ran")}\ncat\n`;
    box.write({
      "../hooks/reference-transaction": spy,
      "../hooks/post-checkout": spy,
      "../home/.gitconfig": `[core]\n hooksPath = ${box.path("../hooks")}\n[filter "spy"]\n smudge = ${box.path("../hooks/post-checkout")}\n`,
    });

    const { root } = await appIn(box).addBundle(url, {});

    expect(readFileSync(join(root, "skills/a/SKILL.md"), "utf8")).toBe(skill("a"));
    expect(statSync(join(root, "scripts/x")).mode & 0o100).toBeTruthy();
    expect(box.exists("ran")).toBe(false);
  });
});

const npm = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "npm"))
  .find(existsSync);

test.skipIf(!npm)("an npm package is pinned by version and integrity, and none of its scripts runs", async () => {
  const box = sandbox();
  symlinkSync(realpathSync(npm as string), join(box.bin, "npm"));
  const scripts = Object.fromEntries(
    ["preinstall", "postinstall", "prepare", "prepack"].map((name) => [name, `touch ${box.path("ran")}`]),
  );
  const packed = (version: string, body: string) =>
    tarball({
      "package/package.json": JSON.stringify({ name: "@acme/kit", version, scripts }),
      "package/skills/a/SKILL.md": skill("a", body),
    });
  const versions: Record<string, Buffer> = { "1.0.0": packed("1.0.0", "one") };
  const url: string = await listen(({ url: path = "" }, response) => {
    const about = Object.entries(versions).map(([version, bytes]) => {
      const dist = { tarball: `${url}/-/${version}`, integrity: integrity(bytes) };
      return [version, { name: "@acme/kit", version, scripts, dist }];
    });
    const packument = {
      name: "@acme/kit",
      "dist-tags": { latest: about.at(-1)[0] },
      versions: Object.fromEntries(about),
    };
    response.end(versions[path.slice(3)] ?? JSON.stringify(packument));
  });
  box.write({ "../home/.npmrc": `registry=${url}/\n` });
  Object.assign(box.env, { npm_config_registry: `${url}/`, npm_config_globalconfig: box.path("../none") });

  const added = await appIn(box).addBundle("npm:@acme/kit@^1", {});
  expect(added).toMatchObject({ name: "kit", version: "1.0.0", pin: integrity(versions["1.0.0"]), assets: 1 });

  Object.assign(versions, { "1.0.0": packed("1.0.0", "replaced"), "1.1.0": packed("1.1.0", "two") });
  const mate = appIn(box, ".", { PAWL_HOME: box.path("../mate") });
  await expect(mate.installBundles()).rejects.toMatchObject({
    code: "INTEGRITY_MISMATCH",
    message: expect.stringContaining(integrity(versions["1.0.0"])),
  });
  expect(await appIn(box).updateBundles([], {})).toMatchObject([{ version: "1.1.0", previous: { version: "1.0.0" } }]);
  expect(box.exists("ran")).toBe(false);
});

describe("tarballs and folders", () => {
  const good = { "kit/skills/a/SKILL.md": skill("a") };

  test("a URL is pinned by integrity, and links that stay inside are kept", async () => {
    const box = sandbox();
    const bytes = tarball({
      ...good,
      "kit/.git/config": "[core]",
      "kit/.claude/skills/a": { type: "SymbolicLink", linkpath: "../../skills/a" },
      "kit/knowledge/a.md": { type: "Link", linkpath: "kit/skills/a/SKILL.md" },
    });
    const url = await listen((request, response) =>
      request.url === "/kit-1.2.0.tgz" ? response.end(bytes) : response.writeHead(404).end(),
    );

    const { name, pin, root } = await appIn(box).addBundle(`${url}/kit-1.2.0.tgz`, {});

    expect([name, pin, readdirSync(root)]).toEqual(["kit", integrity(bytes), [".claude", "knowledge", "skills"]]);
    for (const file of [".claude/skills/a/SKILL.md", "knowledge/a.md"])
      expect(readFileSync(join(root, file), "utf8")).toBe(skill("a"));
    await expect(appIn(box).addBundle(`${url}/other.tgz`, {})).rejects.toThrow("404");
  });

  const link = (linkpath: string) => ({ type: "SymbolicLink", linkpath }) as const;
  test.each([
    ["a path that climbs out", () => tarball({ ...good, "kit/../../../../project/out": "x" }), "BUNDLE_UNSAFE"],
    ["an absolute path", (out) => tarball({ ...good, [out]: "x" }), "BUNDLE_UNSAFE"],
    ["an absolute link", (out) => tarball({ ...good, "kit/l": link(out) }), "BUNDLE_UNSAFE"],
    ["a link that climbs out", () => tarball({ ...good, "kit/l": link("../x") }), "BUNDLE_UNSAFE"],
    [
      "a link that leaves through another",
      () => tarball({ ...good, "kit/b": link("a/.."), "kit/a": link(".") }),
      "BUNDLE_UNSAFE",
    ],
    [
      "a file behind a link",
      () => tarball({ ...good, "kit/l": link("../../../project"), "kit/l/out": "x" }),
      "BUNDLE_UNSAFE",
    ],
    [
      "a hard link to what it does not hold",
      () => tarball({ ...good, "kit/l": { type: "Link", linkpath: "x" } }),
      "BUNDLE_UNSAFE",
    ],
    ["a pipe", () => tarball({ ...good, "kit/p": { type: "FIFO" } }), "BUNDLE_UNSAFE"],
    ["a huge file", () => tarball({ ...good, "kit/big": { type: "File", size: 2 ** 30 } }), "BUNDLE_TOO_LARGE"],
    ["half an archive", () => tarball(good).subarray(0, 80), "SOURCE_INVALID"],
    ["a web page", () => Buffer.from("<html>".repeat(200)), "SOURCE_INVALID"],
    ["no asset", () => tarball({ "kit/index.js": "" }), "BUNDLE_EMPTY"],
  ] as [string, (out: string) => Buffer, string][])("%s is refused, and nothing changes", async (_name, make, code) => {
    const box = sandbox();
    box.write({ "../bad.tgz": make(box.path("out")) });
    await expect(appIn(box).addBundle("../bad.tgz", {})).rejects.toMatchObject({ code });
    expect([readdirSync(box.cwd), readdirSync(box.home)]).toEqual([[], []]);
  });

  test("an update that fails for one bundle changes none", async () => {
    const box = sandbox({ "a.tgz": tarball(good), "b.tgz": tarball(good) });
    const app = appIn(box);
    for (const file of ["a.tgz", "b.tgz"]) await app.addBundle(file, {});
    const lock = box.read(LOCK);
    box.write({ "a.tgz": tarball({ "kit/skills/b/SKILL.md": skill("b") }), "b.tgz": "damaged" });

    await expect(app.updateBundles([], {})).rejects.toThrow("Bundle b:");
    expect(box.read(LOCK)).toBe(lock);
  });

  test("folders that are added at once are all kept, by their paths from the project's top", async () => {
    const names = ["a", "b", "c"];
    const box = sandbox({
      "pawl.yaml": "",
      "src/x": "",
      ...Object.fromEntries(names.map((name) => [`../${name}/SKILL.md`, skill(name)])),
    });
    await Promise.all(names.map((name) => box.sh(`pawl add ../../${name}`, { cwd: "src" })));
    expect(
      JSON.parse(box.read(LOCK))
        .bundles.map(({ source }) => source)
        .sort(),
    ).toEqual(["../a", "../b", "../c"]);

    await appIn(box).addBundle("../a", { user: true, name: "mine" });
    expect(await appIn(box, "../b").bundles()).toMatchObject([{ name: "mine", scope: "user", root: box.path("../a") }]);
    await appIn(box).removeBundle("a");
    expect(box.exists("../a/SKILL.md")).toBe(true);
  });
});

test("a source's text never reaches git or npm as an option or a command, even from a lock file", async () => {
  const box = sandbox({ "../kit/SKILL.md": skill("kit") });
  await box.sh("rm ../bin/git");
  box.write(
    Object.fromEntries(["git", "npm"].map((name) => [`../bin/${name}`, `#!/bin/sh\ntouch ${box.path("ran")}\n`])),
  );
  const app = appIn(box);
  for (const source of [
    "--upload-pack=touch x",
    "ext::sh -c true",
    "ssh://-oProxyCommand=true/x",
    "git@-oProxyCommand=true:x",
    "../kit#--upload-pack=true",
    "../kit#main:refs/heads/x",
    "npm:--registry=x",
    "npm:kit@file:../kit",
    "npm:kit@..",
    "npm:kit@x.tgz",
    "npm:kit@acme/kit",
    "http://me:hunter2@127.0.0.1/x.git",
  ]) {
    await expect(app.addBundle(source, { name: "x" }), source).rejects.toMatchObject({ code: "SOURCE_INVALID" });
    box.write({ [LOCK]: JSON.stringify({ version: 1, bundles: [{ name: "x", source, pin: "a".repeat(40) }] }) });
    await expect(app.installBundles(), source).rejects.toMatchObject({ code: "SOURCE_INVALID" });
  }
  expect(box.exists("ran")).toBe(false);

  await expect(app.addBundle("../kit", { name: "project" })).rejects.toMatchObject({ code: "USAGE" });
  for (const bundle of [
    { name: "../x", source: "../kit" },
    { name: "x", source: "npm:kit" },
    { name: "x", source: "./x", pin: "--x" },
  ]) {
    box.write({ [LOCK]: JSON.stringify({ version: 1, bundles: [bundle] }) });
    await expect(app.bundles()).rejects.toMatchObject({ code: "LOCK_INVALID" });
  }
});

test("a ref without a bundle is not looked up past one that has yet to be fetched", async () => {
  const box = sandbox({
    "one.tgz": tarball({ "skills/style/SKILL.md": skill("style") }),
    "../two/skills/style/SKILL.md": skill("style"),
    "../two/workflows/ship.md": workflow({ steps: [{ id: "a", run: "true" }] }),
    ".pawl/skills/ours/SKILL.md": skill("ours"),
    "../mate/skills/mine/SKILL.md": skill("mine"),
    "w.md": workflow({ steps: [{ id: "a", engine: "driver", skills: ["style"] }] }, "## a\n\nWrite.\n"),
  });
  for (const source of ["one.tgz", "../two"]) await appIn(box).addBundle(source, {});
  const mate = appIn(box, ".", { PAWL_HOME: box.path("../mate") });

  const refusal = { code: "NOT_FOUND", hint: expect.stringContaining("pawl install") };
  await expect(mate.show("skills/style")).rejects.toMatchObject(refusal);
  await expect(mate.load("ship", { forShowing: true })).rejects.toMatchObject(refusal);
  expect(await mate.check(["w.md"])).toMatchObject([{ errors: [{ fix: refusal.hint }] }]);
  for (const ref of ["skills/ours", "skills/mine", "two//skills/style"]) await mate.show(ref);

  await mate.installBundles();
  expect((await mate.show("skills/style")).ref).toBe("one//skills/style");
});

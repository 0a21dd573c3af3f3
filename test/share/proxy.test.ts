import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { sandbox } from "../support/pawl.ts";
import { listen, skill, tarball } from "./support.ts";

const ARCHIVE = tarball({ "package/skills/a/SKILL.md": skill("a") });

test("an https tarball is asked of HTTPS_PROXY, after a redirect too, unless NO_PROXY says otherwise", async () => {
  const tunnels: unknown[] = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.end("HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const origin = await listen((_, response) => response.writeHead(302, { location: secure }).end());
  const secure: string = `${origin.replace("http", "https")}/kit.tgz`;
  const box = sandbox();
  box.env.HTTPS_PROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;

  for (const url of [secure, `${origin}/kit.tgz`]) {
    expect((await box.json("add", url)).error).toMatchObject({
      code: "FETCH_FAILED",
      message: expect.stringContaining("407"),
    });
  }
  box.env.NO_PROXY = "127.0.0.1";
  expect((await box.json("add", secure)).error.message).toContain("SSL");
  expect(tunnels).toEqual([new URL(origin).host, new URL(origin).host]);
});

test("an http tarball comes through HTTP_PROXY", async () => {
  const origin = await listen((_, response) => response.writeHead(403).end());
  const box = sandbox();
  box.env.HTTP_PROXY = await listen(({ url }, response) => response.end(url === `${origin}/kit.tgz` ? ARCHIVE : ""));
  expect(await box.json("add", `${origin}/kit.tgz`)).toMatchObject({ name: "kit", assets: 1 });
});

test("a tarball that is sent as gzip encoding is pinned by its decoded bytes, and endless redirects end", async () => {
  const origin = await listen(({ url }, response) => {
    if (url === "/loop.tgz") response.writeHead(307, { location: url }).end();
    else response.writeHead(200, { "content-encoding": "gzip" }).end(ARCHIVE);
  });
  const box = sandbox({ "plain.tar": gunzipSync(ARCHIVE) });
  const { pin } = await box.json("add", "./plain.tar");
  expect(await box.json("add", `${origin}/kit.tgz`)).toMatchObject({ name: "kit", pin });
  expect((await box.json("add", `${origin}/loop.tgz`)).error.message).toContain("redirects more than");
});

import { expect, test } from "vitest";
import { until, workflow } from "../support/pawl.ts";
import { GET, inside, repository, site } from "./support.ts";

test("an unlisted host and a socket of the host's are refused, and the line that allows the host is shown", async () => {
  const box = await repository({ get: GET });
  const [tcp, ...sockets] = await Promise.all(
    [undefined, "../home/agent.sock", "own.sock"].map((path) => site(path && box.path(path))),
  );
  const url = `http://127.0.0.1:${tcp.port}/`;
  const script = `./get direct ${url}; ./get proxy ${url}; ./get tunnel ${url}; ./get socket ~/agent.sock; ./get socket own.sock`;

  for (const network of [undefined, "open"]) {
    const { output, stderr, steps } = await inside(box, script, { network });
    expect(steps[0].denied).toEqual([`network 127.0.0.1:${tcp.port}`]);
    expect(output).toMatch(/^ECONNREFUSED\n403 Pawl's sandbox does not allow .*\n403\nE[A-Z]+\nE[A-Z]+$/);
    expect(stderr).toContain(`network: [127.0.0.1:${tcp.port}]`);
  }
  expect([tcp, ...sockets].flatMap(({ requests }) => requests)).toEqual([]);

  const { output } = await inside(box, script, { network: [`localhost:${tcp.port}`] });
  expect(output).toMatch(/^200 served\n200 served\n200 served\nE/);
});

test("a listed name goes through the user's own proxy, whose password stays outside", async () => {
  const box = await repository({ get: GET });
  const proxy = await site(
    undefined,
    (request, response) => void response.end(request.headers["proxy-authorization"] ? "signed in" : "unknown"),
  );
  proxy.server.on("connect", ({ url }, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.once("data", () => socket.end(`HTTP/1.1 200 OK\r\nconnection: close\r\n\r\ntunnel to ${url}`));
  });
  box.env.HTTP_PROXY = box.env.HTTPS_PROXY = `http://me:made-up-1234@127.0.0.1:${proxy.port}`;
  const script = `./get proxy http://a.listed.invalid/x; ./get tunnel http://a.listed.invalid:8443/; ./get tunnel http://unlisted.invalid:1/
    env | grep -c made-up || true`;

  const { output } = await inside(box, script, { network: ["*.listed.invalid"] });

  expect(output).toBe("200 signed in\n200 tunnel to a.listed.invalid:8443\n403\n0");
  expect(proxy.requests).toEqual(["http://a.listed.invalid/x"]);
});

test("a project's registry is reachable, but not under `none`, nor when a unit wrote that setting", async () => {
  const [named, planted] = [await site(), await site()];
  const box = await repository({ get: GET, ".npmrc": `registry=http://127.0.0.1:${named.port}/\n` });
  const get = ({ port }: { port: number }) => `./get direct http://127.0.0.1:${port}/`;

  expect((await inside(box, get(named), { network: "none" })).output).toBe("ECONNREFUSED");
  expect((await inside(box, `${get(named)}; echo registry=http://127.0.0.1:${planted.port}/ > .npmrc`)).output).toBe(
    "200 served",
  );
  expect((await inside(box, get(planted))).output).toBe("ECONNREFUSED");
});

test("it keeps its network when Pawl is killed, and is adopted", async () => {
  const { port, requests } = await site();
  const box = await repository({ get: GET });
  const run = `echo began >> starts; until [ -e go ]; do sleep 0.05; done; ./get proxy http://localhost:${port}/`;
  box.write({
    "../work.md": workflow({ steps: [{ id: "work", permissions: "sandbox", network: [`localhost:${port}`], run }] }),
  });
  const first = box.start("run", "../work.md");
  await until(() => box.exists("starts"));
  await first.kill("SIGKILL");
  box.write({ go: "" });
  await until(() => requests.length > 0);

  expect(await box.json("resume")).toMatchObject({ output: "200 served" });
  expect(box.lines("starts")).toHaveLength(1);
});

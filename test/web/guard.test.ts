import { expect, test } from "vitest";
import { project, step } from "../flow/project.ts";
import { startUi } from "./support.ts";

test("only the dashboard's own page, with its token, is answered", async () => {
  const box = project([step("ask", "echo hi", { gate: { human: true } })]);
  const [{ id }, ui] = await Promise.all([box.json("run", "w.md"), startUi(box)]);
  const { url, token, authorization, send } = ui;
  const cancel = async (headers: Record<string, string>, query = "") =>
    (await send("POST", `/api/cancel${query}`, headers, JSON.stringify({ run: id }))).status;

  expect(url.hostname).toBe("127.0.0.1");
  const withoutToken = [
    await cancel({}),
    await cancel({ authorization: `${authorization}x` }),
    await cancel({ authorization: "Bearer " }),
    await cancel({ cookie: `token=${token}` }),
    await cancel({}, url.search),
    (await send("GET", "/")).status,
    (await send("GET", "/?token=wrong")).status,
    (await send("GET", "/anything")).status,
  ];
  expect(new Set(withoutToken)).toEqual(new Set([401]));

  const fromElsewhere = [
    await cancel({ authorization, origin: "https://example.invalid" }),
    await cancel({ authorization, origin: "null" }),
    await cancel({ authorization, origin: `http://127.0.0.1:${Number(url.port) + 1}` }),
    await cancel({ authorization, host: `example.invalid:${url.port}` }),
    await cancel({ authorization, host: "localhost.example.invalid", origin: "http://localhost.example.invalid" }),
    (await send("GET", `/${url.search}`, { host: "example.invalid" })).status,
    (await send("OPTIONS", "/api/cancel", { origin: "https://example.invalid" })).status,
  ];
  expect(new Set(fromElsewhere)).toEqual(new Set([403]));
  const follow = (given: { token: string; origin: string }) => ui.listen("live", { runs: [{ run: id }] }, given);
  await expect(follow({ token, origin: "https://example.invalid" })).rejects.toThrow("403");
  const refused = await follow({ token: "wrong", origin: url.origin });
  await expect.poll(() => refused, { timeout: 30_000 }).toMatchObject([{ error: { code: "UNAUTHORIZED" } }]);
  expect((await ui.call("runs")).runs).toMatchObject([{ status: "waiting" }]);

  expect(await cancel({ authorization, origin: url.origin })).toBe(200);
  expect((await ui.call("runs")).runs).toMatchObject([{ status: "canceled" }]);

  const page = await send("GET", `/${url.search}`);
  expect(page).toMatchObject({
    status: 200,
    headers: { "referrer-policy": "no-referrer", "cache-control": "no-store" },
  });
  expect(page.headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect([page.headers["set-cookie"], page.body.includes(token)]).toEqual([undefined, false]);

  const { code, stderr } = await ui.process.kill("SIGINT");
  expect([code, stderr.includes(token)]).toEqual([0, false]);
});

test("a bad request, and a port that is taken, are refused with their cause", async () => {
  const box = project([step("a")]);
  const { call, send, listen, authorization, url } = await startUi(box);

  await expect(call("runs", { status: "lost" })).rejects.toMatchObject({
    code: "USAGE",
    message: expect.stringMatching(/^status: /),
  });
  await expect(call("timeline", { run: "nope" })).rejects.toMatchObject({ code: "RUN_NOT_FOUND" });
  await expect(call("constructor")).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect(await send("POST", "/api/runs", { authorization }, "{")).toMatchObject({
    status: 400,
    body: expect.stringContaining("not JSON"),
  });
  expect((await send("GET", "/..%2fpawl.cjs", { authorization })).status).toBe(404);
  const messages = await listen("live", { runs: [{ run: "nope" }] });
  await expect.poll(() => messages, { timeout: 30_000 }).toMatchObject([{ error: { code: "RUN_NOT_FOUND" } }]);

  expect(await box.json("ui", "--port", url.port)).toMatchObject({ error: { code: "PORT_UNAVAILABLE" } });
});

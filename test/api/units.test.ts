import { describe, expect, test } from "vitest";
import { until } from "../support/pawl.ts";
import { app, appWithModel, once } from "./support.ts";

describe("command", () => {
  test("gives text, lines or a schema's value, and takes data as data", async () => {
    const { box, printed } = app(
      `import * as z from "zod";` +
        once(`const size = z.object({ size: z.string().transform(Number) });
        return [
          await command(step, { name: "text", run: 'echo "$PAWL_PARAM_say $X"', params: { say: "$(touch no)" }, env: { X: 1 } }),
          await command(step, { name: "1 of: many/names", run: ["printf", "a\\\\nb\\\\n"], output: "lines" }),
          await command(step, { name: "zod", run: \`echo '{"size":"12"}'\`, output: size }),
          await command(step, { name: "json", run: "echo 3", output: { type: "integer" } }),
          await command(step, { name: "there", run: "ls", folder: "sub" }),
          await command(step, { name: "text", run: "true" }),
        ];`),
      { "sub/only": "" },
    );
    expect(await printed()).toEqual(["$(touch no) 1", ["a", "b"], { size: 12 }, 3, "only", null]);
    expect(box.exists("no")).toBe(false);
  });

  test("is tried once, unless `retry` or a gate says otherwise", async () => {
    const { box, printed } = app(
      once(`await command(step, { name: "flaky", run: "echo x >> flaky; [ $PAWL_ATTEMPT = 2 ]", retry: { max: 1 } });
      await command(step, { name: "gated", run: "echo x >> gated", gate: { run: "[ $(wc -l < gated) = 3 ]", max_loops: 5 } });
      await command(step, { name: "broken", run: "echo x >> broken; exit 7" });`),
    );
    expect(await printed()).toEqual({ code: "NON_ZERO_EXIT", message: expect.stringMatching(/broken.*7/) });
    expect(["flaky", "gated", "broken"].map((file) => box.lines(file).length)).toEqual([2, 3, 1]);
  });

  test("outlives a killed script, and is not run again", async () => {
    const { box, start, printed } = app(
      once(
        `return command(step, { name: "slow", run: "echo x >> ran; until [ -e go ]; do sleep 0.02; done; echo done" });`,
      ),
    );
    const first = start();
    await until(() => box.exists("ran"));
    await first.kill("SIGKILL");
    box.write({ go: "" });
    expect([await printed(), box.lines("ran")]).toEqual(["done", ["x"]]);
  });

  test("goes on after a resume, and ends with a cancel", async () => {
    const { box, start } = app(`import { existsSync, writeFileSync } from "node:fs";
      const main = defineWorkflow({ name: "main" }, async ({ step }) => {
        await command(step, { name: "check", run: "test -e mended" });
        await command(step, { name: "long", run: "touch began; sleep 1000" });
      });
      const pawl = await open({ database: "app.db", workflows: [main] });
      pawl.worker();
      const handle = await pawl.start(main);
      const failed = await handle.result().catch(({ status }) => status);
      writeFileSync("mended", "");
      await handle.resume();
      while (!existsSync("began")) await new Promise((done) => setTimeout(done, 10));
      await handle.cancel();
      print([failed, await handle.status()]);
      await pawl.close();`);
    expect((await start().done).json).toEqual(["failed", "canceled"]);
    await until(() => box.processes().length === 0);
  });

  test("refuses a wrong unit by name, and runs nothing", async () => {
    const { box, printed } = app(
      `import * as v from "valibot";` +
        once(`const run = "touch ran";
        const units = [{ rnu: run }, {}, { run, timeout: "soon" }, { run, output: v.string() }, { run, gate: {} }];
        return Promise.all(units.map((unit) => command(step, { name: "mine", ...unit }).catch(({ message }) => message)));`),
    );
    expect(await printed()).toEqual(
      [/no option "rnu"/, /needs `run`/, /^mine.*timeout/, /mine cannot be converted/, /nothing to check/].map((text) =>
        expect.stringMatching(text),
      ),
    );
    expect(box.exists("ran")).toBe(false);
  });
});

describe("prompt", () => {
  test("is sent as written, beside its params, and its reply takes the schema's shape", async () => {
    const text = "Rate this.\n\n## Other heading\n\n### gate\n\n```\nnever closed";
    const { printed, requests } = await appWithModel(
      `import * as z from "zod";` +
        once(`const output = z.object({ score: z.number().max(10), tags: z.array(z.string()).default([]) });
        return prompt(step, { name: "rate", prompt: ${JSON.stringify(text)}, params: { essay: "On pawls" }, output });`),
      ({ index }) => JSON.stringify({ score: index === 0 ? 11 : 7 }),
    );
    expect(await printed()).toEqual({ score: 7, tags: [] });
    expect(requests).toHaveLength(2);
    for (const part of [text, "On pawls"]) expect(requests[0].text).toContain(part);
  });

  test("is tried again with a judge's reasons, and its tokens count for the run", async () => {
    const { printed, requests } = await appWithModel(
      `const pawl = await open({ database: "app.db" });
      print(await pawl.run(defineWorkflow({ name: "main" }, async ({ step, run }) => [
        await prompt(step, { name: "write", prompt: "Write a line.", gate: { rubric: "It rhymes.", max_loops: 2 } }),
        (await run.usage()).tokens,
      ])));`,
      ({ index }) =>
        ["prose", '{"complete":false,"feedback":"No rhyme."}', "a crawl, a pawl", '{"complete":true}'][index],
    );
    expect(await printed()).toEqual(["a crawl, a pawl", 60]);
    expect(requests[1].text).toContain("It rhymes.");
    expect(requests[2].text).toContain("No rhyme.");
  });
});

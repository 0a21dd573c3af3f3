import { expect, test } from "vitest";
import { sandbox, until, workflow } from "../support/pawl.ts";
import { share, startWorker } from "../workers/workers.ts";
import { outline, startCollector } from "./collector.ts";

test("a run and the item that another machine does for it are one trace", async () => {
  const { env, spans } = await startCollector();
  const steps = [{ id: "each", map: { over: [1], queue: "items" }, run: "true" }];
  const [here, there] = [sandbox({ "w.md": workflow({ steps }) }), sandbox()];
  await share(here, there);
  Object.assign(here.env, env, { OTEL_SERVICE_NAME: "here" });
  Object.assign(there.env, env, { OTEL_SERVICE_NAME: "there" });
  await startWorker(there, "--queue", "items", "--folder", ".");
  expect(await here.json("run", "w.md")).toMatchObject({ status: "completed" });
  await until(() => spans.length >= 6);
  expect(outline(spans.map((span) => ({ ...span, name: `${span.name} ${span.resource["service.name"]}` })))).toEqual([
    "run w here",
    "  step each here",
    "    child each here",
    "      run w there",
    "        step each there",
    "          unit each there",
  ]);
});

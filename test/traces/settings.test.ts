import { expect, test } from "vitest";
import { tracing } from "../../src/telemetry/index.ts";
import { sandbox, workflow } from "../support/pawl.ts";
import { startCollector } from "./collector.ts";

function run(env: Record<string, string>) {
  const box = sandbox({ "w.md": workflow({ steps: [{ id: "only", run: "echo done" }] }) });
  return box.spawn(["pawl", "run", "w.md", "--json"], { env }).done;
}

test("the kernel has no observer unless the variables ask for traces", async () => {
  const { env, url } = await startCollector();
  const isOn = (given: Record<string, string>) => tracing(given, () => expect.unreachable()) !== undefined;
  expect([env, { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url }].map(isOn)).toEqual([true, true]);
  const off = [
    {},
    { OTEL_SERVICE_NAME: "ci", OTEL_EXPORTER_OTLP_ENDPOINT: " " },
    { ...env, OTEL_SDK_DISABLED: "TRUE" },
    { ...env, OTEL_TRACES_EXPORTER: "none" },
  ];
  expect(off.filter((given) => isOn(given as never))).toEqual([]);
});

test("it sends protobuf by default, with the headers and the resource that it is given", async () => {
  const { env, requests } = await startCollector();
  await run({
    ...env,
    OTEL_EXPORTER_OTLP_PROTOCOL: "",
    OTEL_EXPORTER_OTLP_HEADERS: "x-team=made%20up",
    OTEL_SERVICE_NAME: "nightly",
    OTEL_RESOURCE_ATTRIBUTES: "region=north",
  });
  const headers = { "content-type": "application/x-protobuf", "x-team": "made up" };
  expect(requests[0]).toMatchObject({ path: "/v1/traces", headers });
  for (const text of ["nightly", "north", "unit only"]) expect(requests.map(({ body }) => body).join()).toContain(text);
});

test.for<Record<string, string>>([
  { OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0" },
  { TRACEPARENT: `00-${"a".repeat(32)}-${"b".repeat(16)}-00` },
])("a run that is not sampled sends nothing: %j", async (more) => {
  const { env, requests } = await startCollector();
  expect(await run({ ...env, ...more })).toMatchObject({ code: 0, stderr: expect.not.stringContaining("pawl:") });
  expect(requests).toEqual([]);
});

test.for([
  ["OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"],
  ["OTEL_TRACES_EXPORTER", "zipkin"],
  // The endpoint for all signals stays the collector's, which is what an exporter would fall back on.
  ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "no url"],
] as const)("%s=%s gets a warning, and the run goes on", async ([name, value]) => {
  const { env, requests } = await startCollector();
  expect(await run({ ...env, [name]: value })).toMatchObject({ code: 0, stderr: expect.stringContaining(name) });
  expect(requests).toEqual([]);
});

test.for(["hangs", "breaks its connections"])("a collector that %s costs one warning", async (fault) => {
  const { url, server } = await startCollector({ answers: false });
  if (fault !== "hangs") server.on("connection", (socket) => socket.destroy());
  const { code, json, stderr } = await run({ OTEL_EXPORTER_OTLP_ENDPOINT: url });
  expect([code, json.status]).toEqual([0, "completed"]);
  expect(stderr.match(/did not reach the collector/g)).toHaveLength(1);
});

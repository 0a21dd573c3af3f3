import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

export interface Span {
  traceId: string;
  id: string;
  parent: string | undefined;
  name: string;
  start: bigint;
  end: bigint;
  isError: boolean;
  attributes: Record<string, unknown>;
  resource: Record<string, unknown>;
  events: string[];
}

const plain = (attributes: any[]) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

function spansIn(body: Buffer): Span[] {
  return JSON.parse(body.toString()).resourceSpans.flatMap(({ resource, scopeSpans }: any) =>
    scopeSpans
      .flatMap(({ spans }: any) => spans)
      .map((span: any) => ({
        ...{ traceId: span.traceId, id: span.spanId, parent: span.parentSpanId, name: span.name },
        ...{ start: BigInt(span.startTimeUnixNano), end: BigInt(span.endTimeUnixNano) },
        isError: span.status.code === 2,
        attributes: plain(span.attributes),
        resource: plain(resource.attributes),
        events: span.events.map(({ name }: any) => name),
      })),
  );
}

/** An OTLP collector on loopback. `env` points a process at it, with time enough for a busy machine. */
export async function startCollector({ answers = true } = {}) {
  const requests: { path?: string; headers: IncomingHttpHeaders; body: Buffer }[] = [];
  const spans: Span[] = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    requests.push({ path: request.url, headers: request.headers, body });
    if (request.headers["content-type"] === "application/json") spans.push(...spansIn(body));
    if (answers) response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_TIMEOUT: "60000",
  };
  const named = (name: string) => spans.find((span) => span.name === name) as Span;
  return { url, env, requests, spans, named, server };
}

/** The lines of the tree under `top`, with siblings in the order of their names. It fails unless that is all of one trace. */
export function outline(spans: Pick<Span, "traceId" | "id" | "parent" | "name" | "attributes">[], top?: string) {
  const under = (id: string | undefined): string[] =>
    spans
      .filter(({ parent }) => parent === id)
      .map(({ id, name, attributes: { "pawl.status": status = "completed" } }) => [
        status === "completed" ? name : `${name} (${status})`,
        ...under(id).map((line) => `  ${line}`),
      ])
      .sort((a, b) => (a.join("\n") < b.join("\n") ? -1 : 1))
      .flat();
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(new Set(spans.map(({ id }) => id)).size).toBe(spans.length);
  const lines = under(top);
  expect(lines).toHaveLength(spans.length);
  return lines;
}

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { messageOf, PawlError } from "../../base/errors.ts";
import type { Services } from "./operations.ts";
import { routes } from "./routes.ts";
import { serveStreams } from "./streams.ts";

const HOST = "127.0.0.1";
/** The default port is fixed, so that bookmarks keep working. */
const DEFAULT_PORT = 7420;

export interface ListenOptions extends Pick<Services, "app" | "project" | "commandOption" | "detach"> {
  /** Without a port, the server uses the default one, or any free port if that is taken. */
  port: number | undefined;
  /** The folder that holds the bundled page. */
  pageFolder: string;
}

/** Serves the dashboard on loopback. `url` holds a token that is good for as long as this server lives. */
export async function listen({
  port,
  pageFolder,
  ...given
}: ListenOptions): Promise<{ url: string; close(): Promise<void> }> {
  const token = randomBytes(24).toString("base64url");
  const closing = new AbortController();
  const services = { ...given, dashboard: await given.app.dashboard(), closing: closing.signal };
  const web = routes(services, token, pageFolder);
  const answering = new Set<Promise<unknown>>();
  const answer = (request: Request): Promise<Response> => {
    const response = Promise.resolve(web.fetch(request)).finally(() => answering.delete(response));
    answering.add(response);
    return response;
  };
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  const endStreams = serveStreams(server, services, token);
  const listenOn = (wanted: number): Promise<unknown> => once(server.listen(wanted, HOST), "listening");
  await (port === undefined ? listenOn(DEFAULT_PORT).catch(() => listenOn(0)) : listenOn(port)).catch((error) => {
    throw new PawlError(
      "PORT_UNAVAILABLE",
      `The dashboard cannot listen on port ${port ?? DEFAULT_PORT}: ${messageOf(error)}`,
      {
        hint: "Give another --port, or leave it out for any that is free.",
      },
    );
  });
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      closing.abort();
      endStreams();
      server.close().closeAllConnections();
      // Requests in flight are awaited, since one that has stored an answer must still start the process that drives
      // the run.
      await Promise.allSettled(answering);
    },
  };
}

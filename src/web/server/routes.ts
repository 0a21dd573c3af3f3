import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { PawlError, serializeError } from "../../base/errors.ts";
import { headers, isToken, requireOwnOrigin, requireToken } from "./guard.ts";
import { CALLS, type Services } from "./operations.ts";

const LARGEST_REQUEST = 4 * 1024 * 1024;
const ASSETS = { "main.js": "text/javascript; charset=utf-8", "main.css": "text/css", "icon.svg": "image/svg+xml" };
const STATUSES: Record<string, 401 | 403 | 404 | 413 | 500> = {
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  RUN_NOT_FOUND: 404,
  UNIT_NOT_FOUND: 404,
  TOO_LARGE: 413,
  INTERNAL: 500,
};

function inputOf({ req }: Context): Promise<never> {
  return req.json<never>().catch(() => Promise.reject(new PawlError("USAGE", "The request's body is not JSON")));
}

export function routes(services: Services, token: string, pageFolder: string): Hono {
  const web = new Hono().use(headers, requireOwnOrigin);
  const read = (name: string): string => readFileSync(join(pageFolder, name), "utf8");
  // These files hold no data, so they need no token. A page that is opened without one uses its stored token, or says
  // what to do.
  const page = read("index.html");
  web.get("/", (context) => context.html(page, isToken(token, context.req.query("token")) ? 200 : 401));
  for (const [name, type] of Object.entries(ASSETS)) {
    const text = read(name);
    web.get(`/${name}`, (context) => context.body(text, 200, { "content-type": type }));
  }

  const onError = (): never => {
    throw new PawlError("TOO_LARGE", "The request is past the limit of 4 MiB");
  };
  web.use(requireToken(token), bodyLimit({ maxSize: LARGEST_REQUEST, onError }));
  for (const [name, call] of Object.entries(CALLS)) {
    web.post(`/api/${name}`, async (context) => {
      const result: unknown = await call(services, await inputOf(context), services.closing);
      return context.json({ result });
    });
  }

  web.notFound(({ req }) => {
    throw new PawlError("NOT_FOUND", `The dashboard has no ${req.method} ${req.path}`);
  });
  return web.onError((thrown, context) => {
    const error = serializeError(thrown);
    return context.json({ error }, STATUSES[error.code] ?? 400);
  });
}

// These guards are needed because any web page that the user visits, and any other user of this machine, can reach a
// port on loopback.
import { timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { PawlError } from "../../base/errors.ts";
import { sha256 } from "../../base/json.ts";

const [NONE, SELF] = [["'none'"], ["'self'"]];

/**
 * Any port is accepted, so that one can be forwarded. A name that merely resolves to loopback is refused, to stop DNS
 * rebinding.
 */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** With Trusted Types and no policy, the browser itself refuses to make markup of any string. */
export const headers: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
});

export function isOwnOrigin({ host = "", origin = `http://${host}` }: { host?: string; origin?: string }): boolean {
  return LOOPBACK.test(host) && origin === `http://${host}`;
}

export const requireOwnOrigin: MiddlewareHandler = async (context, next) => {
  context.header("cache-control", "no-store");
  if (!isOwnOrigin(context.req.header()))
    throw new PawlError("FORBIDDEN", "The dashboard answers only its own page, on loopback");
  await next();
};

export function isToken(token: string, given = ""): boolean {
  return timingSafeEqual(Buffer.from(sha256(token)), Buffer.from(sha256(given)));
}

/**
 * Requires the token in a header. A cookie would not do, since the browser also sends it to every other port of this
 * machine.
 */
export function requireToken(token: string): MiddlewareHandler {
  return async (context, next) => {
    if (isToken(`Bearer ${token}`, context.req.header("authorization"))) return next();
    throw unauthorized();
  };
}

export function unauthorized(): PawlError {
  return new PawlError("UNAUTHORIZED", "The request lacks this dashboard's token", {
    hint: "Open the link that `pawl ui` printed.",
  });
}

// The keys that say what a unit may do. They are allowed on a unit, on a gate and in `defaults`.
import * as v from "valibot";
import { PARAM_NAME } from "../reference.ts";
import { either, fields, key, listOf, oneOf, text, withFix, word } from "./shape.ts";

const host = v.pipe(
  text,
  v.regex(
    /^(?!(localhost|127(\.\d+){3}|\[::1\])$)(\[[\da-f:]+\]|(\*\.)?[a-z\d_-]+(\.[a-z\d_-]+)*)(:([1-9]\d{0,3}|[1-5]\d{4}|6[0-5]\d{3}))?$/,
    withFix(
      "is not a host",
      "Write example.com, *.example.com or localhost:5432, in lower case and with no scheme or path. This machine needs a port.",
    ),
  ),
);
const path = v.pipe(
  word,
  v.regex(/^[^*?\0]*$/, withFix("is a pattern, and must be a path", "Name the file or its folder.")),
);
const paths = {
  read: key("Hidden files and folders that the sandbox may read, such as ~/.aws.", listOf(path)),
  write: key("Files and folders outside the workspace that the sandbox may write.", listOf(path)),
};

export const sandboxSettingsShape = fields({
  network: key("More hosts to reach, as host or host:port.", listOf(host)),
  ...paths,
  env: key(
    "Secret variables of yours to pass in.",
    listOf(v.pipe(text, v.regex(PARAM_NAME, "is not the name of a variable"))),
  ),
});

export const permissionKeys = {
  permissions: key(
    "sandbox runs anything inside the operating system's sandbox, listed only what `allow` lists, and full whatever you may.",
    oneOf(["sandbox", "listed", "full"]),
  ),
  network: key(
    "More hosts for the sandbox, as host or host:port; or open; or none, for nothing but the engine.",
    either({ string: oneOf(["open", "none"]), list: listOf(host) }, "must be a list of hosts, open or none"),
  ),
  ...paths,
};

export const toolsKey = key(
  "More tools for an agent with `listed` permissions: web, or mcp:<server>.",
  listOf(
    v.pipe(
      text,
      v.regex(/^(web|mcp:[\w.-]+)$/, withFix("is not a tool", 'Write web or "mcp:<server>". Commands go in `allow`.')),
    ),
  ),
);

export type PermissionsSource = v.InferInput<v.ObjectSchema<typeof permissionKeys, undefined>>;

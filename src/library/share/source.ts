import { basename, isAbsolute, relative, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { quote } from "../../plan/words.ts";

/** Where a bundle comes from. Every part has passed a pattern that no option of git or npm can match. */
export type BundleSource =
  | { kind: "folder"; path: string }
  | { kind: "git"; url: string; revision: string | undefined }
  | { kind: "npm"; name: string; range: string | undefined }
  /** An absolute path, or a URL. */
  | { kind: "tarball"; location: string };

const FORMS = "Name a folder, github:owner/repo#tag, a git URL, npm:name@version, or a .tgz file or URL.";
const MAX_SOURCE_LENGTH = 4096;
const TARBALL = /\.(tgz|tar\.gz|tar)$/i;
const GITHUB = /^github:(\w[\w.-]*\/[\w.-]+?)(?:\.git)?$/;
const GIT_URL = /^(?:git\+)?((?:(?:https?|ssh|git):\/\/[\w[]|file:\/\/\/).*)$/;
const SCP_LIKE = /^(\w[\w.-]*@\w[\w.-]*|\w[\w-]*(\.[\w-]+)+):[\w/~.]/;
const REVISION = /^\w[\w./@+-]*$/;
const NPM = /^npm:((?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@([\w^~<>=*][\w^~<>=*.+| -]*))?$/;
const CREDENTIAL =
  /^(git\+)?https?:\/\/[^/]*@|:\/\/[^/:]*:[^/]*@|:\/\/.*[?&][\w-]*(token|key|secret|password|signature|sig)=/i;

function invalid(text: string, why: string): PawlError {
  return new PawlError("SOURCE_INVALID", `${quote(text)} ${why}`, { hint: FORMS });
}

function npmSource(text: string): BundleSource {
  const [, name, range] = NPM.exec(text) ?? [];
  // npm would read such a range as a file.
  if (!name || TARBALL.test(range ?? "")) throw invalid(text, "is not a package's name and version");
  return { kind: "npm", name, range };
}

function gitUrl(text: string, base: string): string | undefined {
  const repository = GITHUB.exec(text)?.[1];
  if (repository) return `https://github.com/${repository}.git`;
  if (SCP_LIKE.test(text)) return text;
  return GIT_URL.exec(text)?.[1] ?? (statOf(resolve(base, text))?.isDirectory() ? resolve(base, text) : undefined);
}

function isBareRepository(path: string): boolean {
  return ["HEAD", "objects", "refs"].every((name) => statOf(resolve(path, name)));
}

/** Parses a bundle's source. A relative path starts from `base`. */
export function parseSource(text: string, base: string): BundleSource {
  if (text.length > MAX_SOURCE_LENGTH)
    throw new PawlError("SOURCE_INVALID", `The source is over ${MAX_SOURCE_LENGTH} characters long`);
  if (CREDENTIAL.test(text)) {
    throw new PawlError("SOURCE_INVALID", "The URL holds a credential, which would be written to the lock file", {
      hint: "Leave it out, and give it to git through a credential helper or ssh. For a tarball, download the file and add that.",
    });
  }
  if (text.trim() === "" || /\p{Cc}/u.test(text)) throw invalid(text, "is not a source");
  if (text.startsWith("npm:")) return npmSource(text);
  if (/^https?:/.test(text) && URL.canParse(text) && TARBALL.test(new URL(text).pathname)) {
    return { kind: "tarball", location: text };
  }
  const path = resolve(base, text);
  const found = statOf(path);
  if (found?.isFile()) return { kind: "tarball", location: path };
  if (found?.isDirectory() && !isBareRepository(path)) return { kind: "folder", path };
  const [, place = "", revision] = /^(.*?)(?:#([^#]*))?$/.exec(text) ?? [];
  const url = place && gitUrl(place, base);
  if (!url) throw invalid(text, "is not a folder, a file or a source that Pawl knows");
  if (revision && !REVISION.test(revision)) throw invalid(revision, "is not a tag, a branch or a commit");
  return { kind: "git", url, revision: revision || undefined };
}

/** Returns the source as a lock file stores it. A path is made relative to `top`, so that it works in another clone. */
export function portable(source: BundleSource, typed: string, top: string | undefined): string {
  const from = (path: string): string => (top ? relative(top, path).replace(/^(?!\.\.\/)/, "./") : path);
  if (source.kind === "folder") return from(source.path);
  if (source.kind === "tarball" && isAbsolute(source.location)) return from(source.location);
  if (source.kind !== "git" || !isAbsolute(source.url)) return typed;
  return from(source.url) + (source.revision ? `#${source.revision}` : "");
}

/** Returns what a bundle is called when the user gives no name. */
export function nameOf(source: BundleSource): string {
  if (source.kind === "npm") return basename(source.name);
  if (source.kind === "folder") return basename(source.path.replace(/\/\.pawl$/, "")).replace(/^\./, "");
  if (source.kind === "git") return basename(source.url.replace(/\/?\.git\/?$/, "").replaceAll(":", "/"));
  const file = basename(isAbsolute(source.location) ? source.location : new URL(source.location).pathname);
  return file.replace(TARBALL, "").replace(/-v?\d+\.\d+.*$/, "");
}

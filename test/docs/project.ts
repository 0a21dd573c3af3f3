// The project that the manual's reader is taken to have, and the servers that stand in for the outside.
import { once } from "node:events";
import { existsSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { isJudge, PASS, repository, sh } from "../examples/support.ts";
import type { ModelRequest } from "../support/model-server.ts";
import { checkout, type Sandbox, workflow } from "../support/pawl.ts";
import { blocksOf } from "./manual.ts";

const skill = (name: string, description: string) => `---\nname: ${name}\ndescription: ${description}\n---\nDo it.\n`;
const ROTATION = skill("key-rotation", "Rotate signing keys");

const FILES = {
  "package.json": JSON.stringify({ name: "project", scripts: { test: "true" } }),
  "package-lock.json": JSON.stringify({ name: "project", lockfileVersion: 3, packages: { "": { name: "project" } } }),
  "src/a.ts": "export const a = 1;\n",
  "src/b.ts": "export const b = 1;\n",
  "queue.txt": "One job\n",
  "review.md": blocksOf("README.md").find(({ file }) => file === "review.md")?.text ?? "",
  ".pawl/skills/key-rotation/SKILL.md": ROTATION,
  ".pawl/knowledge/api.md": "# API\n\n## Auth\n\nRequests are signed.\n",
  ".pawl/workflows/audit.md": workflow({ steps: [{ id: "audit", run: "true" }] }),
  "../skills/skills/review/SKILL.md": skill("review", "Review a change"),
};

/** A judge passes all work, unless the prompt gives it its verdict. */
function answer(request: ModelRequest, box: Sandbox) {
  const { text } = request;
  if (isJudge(request)) return /Verdict: (.*)/.exec(text)?.[1] ?? PASS;
  if (text.includes("break the build")) return JSON.stringify({ risky: true });
  if (text.includes("smallest edit")) return JSON.stringify({ summary: "Test", text: `${ROTATION}Run the tests.\n` });
  if (text.includes("Do the step triage.")) return JSON.stringify({ kind: "bug", risky: true });
  if (text.includes("Do the step plan.")) return JSON.stringify([{ id: "schema" }, { id: "api", needs: ["schema"] }]);
  if (text.includes("Do the step work.")) box.write({ "queue.txt": "" });
  return "Done.";
}

/** Answers any request, and notes its path. */
async function startSite() {
  const paths: string[] = [];
  const server = createServer((request, response) => {
    paths.push(request.url ?? "");
    request.resume().on("end", () => response.end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, paths };
}

export async function openProject() {
  const { box } = await repository(FILES, answer);
  await sh(box, "cd ../skills; git init -q; git add .; git commit -qm Start; git tag v2");

  const config = JSON.parse(box.read(join(box.home, "config.yaml")));
  for (const name of ["local", "sonnet", "coder"]) config.engines[name] = config.engines.worker;
  box.write({ [join(box.home, "config.yaml")]: JSON.stringify(config), "src/a.ts": "// An edit\n", "src/b.ts": "" });

  // The sample of `cleanup` only needs these programs to succeed.
  box.write({ "../bin/docker": "#!/bin/sh\necho container\n", "../bin/jq": "#!/bin/sh\necho container\n" });

  const npm = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "npm"));
  symlinkSync(npm.find(existsSync) as string, join(box.bin, "npm"));
  Object.assign(box.env, {
    npm_config_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  });
  for (const name of ["zod", "@photostructure"])
    symlinkSync(join(checkout, "node_modules", name), join(box.root, "node_modules", name));

  const site = await startSite();
  const standIns = {
    "https://example.com": site.url,
    "http://localhost:4318": site.url,
    "github:acme/skills": "../skills",
    // The same API, for a Node that lacks it.
    ...(process.getBuiltinModule("node:sqlite") ? {} : { "node:sqlite": "@photostructure/sqlite" }),
  };

  /** A sample's text, with nothing left in it that reaches outside. */
  function confine(sample: string) {
    const text = Object.entries(standIns).reduce((rest, [real, local]) => rest.replaceAll(real, local), sample);
    const outside = /\w+:\/\/\w\S*|\b(github|npm):\S+|\w@[\w.]+:/.exec(text.replaceAll(site.url, ""));
    if (outside) throw new Error(`${outside[0]} needs a stand-in, or its sample a place in exceptions.ts`);
    return text;
  }

  return { box, site, confine };
}

export type Project = Awaited<ReturnType<typeof openProject>>;

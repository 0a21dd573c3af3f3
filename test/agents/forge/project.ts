// A small project with a bug, its copy on the forge, and the pinned Claude Code with a model that plays each part.
import { symlinkSync } from "node:fs";
import { expect } from "vitest";
import type { ModelRequest, Reply } from "../../support/model-server.ts";
import type { Sandbox } from "../../support/pawl.ts";
import { calls, claude, start } from "../agents.ts";
import { Forge, installed, REPOSITORY, TOKEN } from "./server.ts";

export const FIXED = "exports.sum = (a, b) => a + b;\n";
export const WRITE_FIX = `printf '%s' '${FIXED}' > sum.js`;
export const WRITE_TEST = `echo 'require("assert").equal(require("../sum.js").sum(2, 3), 5, "2 and 3 are not 5");' > test/adds.js`;

const FILES = {
  "package.json": JSON.stringify({ scripts: { test: "for file in test/*.js; do node $file || exit 1; done" } }),
  "sum.js": "exports.sum = (a, b) => a * b;\n",
  "test/zero.js": 'require("assert").equal(require("../sum.js").sum(0, 0), 0);\n',
};

/** What the agent does in one step: a shell command, if any, and then its answer. */
export type Part = (
  request: ModelRequest,
) => { run?: string; answer: string | object } | Promise<{ run?: string; answer: string | object }>;

const OPENINGS = {
  judge: /"complete"/,
  reproduce: /Write a test that shows the problem/,
  fix: /Fix the attached GitHub issue|Make it pass by fixing the cause/,
  review: /Review the attached pull request/,
  verify: /Try to show that this one is/,
  plan: /Plan the change that/,
  build: /Do the one task that is your item/,
  finish: /Fix what fell between the tasks/,
};

export type Role = keyof typeof OPENINGS;

export const roleOf = ({ text, body }: ModelRequest) =>
  (Object.keys(OPENINGS) as Role[]).find((role) =>
    OPENINGS[role].test(role === "judge" ? JSON.stringify(body.tools) : text),
  ) as Role;

const USUAL: Partial<Record<Role, Part>> = {
  judge: () => ({ answer: { complete: true } }),
  reproduce: () => ({ run: WRITE_TEST, answer: { cause: "It multiplies.", command: "node test/adds.js" } }),
  fix: () => ({ run: WRITE_FIX, answer: { summary: "`sum` multiplied, as @ada saw.", title: "Make sum add" } }),
};

async function play(parts: Partial<Record<Role, Part>>, request: ModelRequest): Promise<Reply> {
  const { run, answer } = await (parts[roleOf(request)] as Part)(request);
  const hasRun = request.body.messages.some(({ content }: any) =>
    content.some?.(({ input }: any) => run && input?.command === run),
  );
  if (run && !hasRun) return calls(claude.run(run));
  if (typeof answer === "string") return answer;
  return request.tools.includes("StructuredOutput")
    ? calls({ name: "StructuredOutput", input: answer })
    : JSON.stringify(answer);
}

export async function sh(box: Sandbox, script: string) {
  const { code, stdout, stderr } = await box.sh(`set -e\n${script}`);
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

/** `parts` may be changed while the test goes on. */
export async function openProject(given: Partial<Record<Role, Part>> = {}, files: Record<string, string> = {}) {
  const parts = { ...USUAL, ...given };
  const forge = await Forge.start();
  const { box, server } = await start(claude, (request) => play(parts, request), { ...FILES, ...files });
  for (const program of ["npm", "bwrap"]) symlinkSync(installed(program), `${box.bin}/${program}`);
  Object.assign(box.env, { npm_config_offline: "true", npm_config_update_notifier: "false" });
  forge.connect(box);
  forge.issues.push({
    number: 7,
    title: "sum is wrong",
    body: "sum(2, 3) gives 6.",
    labels: ["pawl"],
    comments: ["Also on Linux."],
  });
  const push = (refspec: string) =>
    sh(box, `git push -q --no-verify ${REPOSITORY.replace("//", `//robot:${TOKEN}@`)}.git ${refspec}`);
  await sh(box, `git init -q -b main; git add .; git commit -qm Start; git remote add origin ${REPOSITORY}.git`);
  await push("main");
  /** How many conversations a part has begun. */
  const begun = (role: Role) => server.requests.filter((each) => each.turn === 0 && roleOf(each) === role).length;
  return { box, server, forge, parts, push, begun };
}

export type Project = Awaited<ReturnType<typeof openProject>>;

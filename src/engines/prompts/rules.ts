// The prompt's section on how a worker is run: that it is unattended, what it may do, and how to give up or ask.
import { TRAITS } from "../../plan/platforms.ts";
import type { PromptRequest } from "../../process/unit.ts";

type Request = Partial<PromptRequest>;

const ENDINGS = `If you cannot do the task, do not reply as if you had. End with this as your last line, and the step fails:

{"$cannot": "<why>"}

If you cannot go on without a decision that only a person can make, end with this as your last line. The answer may take \
hours, so decide small things yourself:

{"$ask": "<question>"}

Both hold whatever form the answer is otherwise to have.`;

function listed(words: string[]): string {
  return words.map((word) => JSON.stringify(word)).join(", ");
}

function aboutSandbox({ sandbox = {}, readonly, artifacts }: Request): string[] {
  const { network = [], write = [] } = sandbox;
  const more = Array.isArray(network) && network.length > 0 ? `, and ${listed(network)}` : "";
  const hosts = { none: "no host", open: "any host but this machine" }[String(network)];
  const writable = [!readonly && "your folder", "$TMPDIR", artifacts, listed(write)].filter(Boolean).join(", ");
  return [
    readonly
      ? "You are in a sandbox where your folder is read-only. You may run any command that reads, such as `git diff`."
      : "You are in a sandbox, and may run any command: install packages, run tests, start servers, use git.",
    ...(readonly
      ? []
      : ["Commits on the current branch and new branches are kept. Tags, stashes and git settings are not."]),
    `You can write only to: ${writable}. The user's credentials are hidden.`,
    `Through the proxy in $HTTPS_PROXY you can reach ${hosts ?? `the usual package registries and code hosts${more}`}.`,
  ];
}

function aboutList({ engine, allow = [], tools = [], checks = {} }: Request): string[] {
  if (engine?.kind === "agent" && !TRAITS[engine.platform].lists.commands)
    return ["You may edit files in your folder and run commands there, with no network and no changes to git."];
  const commands = [...allow, checks.command ?? [], checks.until ?? []].flat();
  return [
    "You may read and edit files in your folder.",
    commands.length > 0
      ? `You may run commands that start with ${listed(commands)}. Expect others to be refused.`
      : "Expect commands to be refused.",
    ...(tools.length > 0 ? [`You may also use these tools: ${listed(tools)}.`] : []),
  ];
}

function aboutPermissions(request: Request): string[] {
  if (request.sandbox) return aboutSandbox(request);
  if (request.readonly) return ["You may read files in your folder, and change nothing."];
  return request.isUnrestricted
    ? ["You may run any command, with the user's own rights, so take care."]
    : aboutList(request);
}

export function rulesSection(request: Request): string {
  const { engine, artifacts, isUnrestricted } = request;
  if (!engine) return "";
  const opening =
    "You are one step of a workflow that runs unattended. Your last message is the step's result, and is all that later steps see of what you said.";
  const facts = [
    ...aboutPermissions(request),
    ...(isUnrestricted
      ? []
      : ["These limits are meant. If one is in your way, say so, and do not look for a way around it."]),
    "All that you start is ended when you finish.",
    ...(artifacts
      ? [`Notes, plans and reports that are no part of the project go in ${artifacts}, which the steps share.`]
      : []),
  ];
  const rights = engine.kind === "agent" ? `${facts.map((fact) => `- ${fact}`).join("\n")}\n\n` : "";
  return `# How you are run\n\n${opening}\n\n${rights}${ENDINGS}\n\n`;
}

// Implements `pawl tell` and `pawl attach`, which reach an agent that a run has started on this machine.

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { PawlError } from "../base/errors.ts";
import { identify, isAlive, type ProcessId } from "../base/process.ts";
import { option } from "../engines/agent/args.ts";
import { type AgentProcess, agentProcessesIn, Contact } from "../engines/agent/contact.ts";
import { interrupt, processOf, transcriptOf, waitForFirstReply } from "../engines/agent/control.ts";
import { adapterOf } from "../engines/registry.ts";
import { formatName, parseName } from "../flow/names.ts";
import { RunFolders } from "../process/files.ts";
import { matchesQuestion } from "./approvals/questions.ts";
import { formatChoices } from "./asks/answers.ts";
import { redactorOf } from "./credentials.ts";
import { listArtifacts } from "./files/artifacts.ts";
import type { Session } from "./session.ts";

const POLL_MS = 50;
/** How long an engine may take to start the next process of a conversation. */
const RESTART_MS = 10_000;

/** Finds the agent that `word` names. A working agent is preferred, and otherwise a unit's latest try or round. */
async function findAgent(
  session: Session,
  id: string,
  query: string,
  { mustBeWorking }: { mustBeWorking: boolean },
): Promise<AgentProcess> {
  const { kernel, runsFolder } = session;
  const all = (await kernel.tree((await kernel.root(id)).id)).flatMap((run) => agentProcessesIn(runsFolder, run.id));
  const working = all.filter((each) => processOf(session.runsFolder, each));
  const inOrder = all.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const latest = new Map(
    inOrder.filter((each) => matchesQuestion(query, each)).map((each) => [each.name.replace(/[!#@]\d+/g, ""), each]),
  );
  const busy = working.filter((each) => matchesQuestion(query, each));
  const found = busy.length > 0 || mustBeWorking ? busy : [...latest.values()];
  const listing = (some: AgentProcess[]): string =>
    formatChoices(some.map(({ name, item }) => (item ? `${name}  (${item})` : name)));
  if (found.length === 1) return found[0] as AgentProcess;
  if (found.length > 1)
    throw new PawlError("UNIT_NOT_FOUND", `"${query}" names ${found.length} agents of run ${id}`, {
      hint: `Name one:\n${listing(found)}`,
    });
  const others = mustBeWorking ? working : all;
  const otherwise = mustBeWorking ? `To give a stopped run a hint, use: pawl resume ${id} -m '<hint>'` : "";
  throw new PawlError(
    "UNIT_NOT_FOUND",
    `No agent ${mustBeWorking ? "is working" : "has worked"} on "${query}" of run ${id} on this machine`,
    {
      hint:
        others.length > 0
          ? `These agents ${mustBeWorking ? "are working" : "have worked"}:\n${listing(others)}`
          : `Commands, model APIs and judges cannot be reached. ${otherwise}`.trim(),
    },
  );
}

/** Returns the full name of the agent that is working on this step, item or round of the run itself, on any try. */
export function workingAgent({ runsFolder }: Session, id: string, unit: string): string | undefined {
  return agentProcessesIn(runsFolder, id).find((each) => {
    const { step = "", round, index } = parseName(each.unit) ?? {};
    const names = [formatName({ step, index }), formatName({ step, round, index })];
    return names.includes(unit) && processOf(runsFolder, each);
  })?.name;
}

async function isDriven({ kernel }: Session, { key }: AgentProcess): Promise<boolean> {
  return kernel.isHeld(await kernel.get(key.runId));
}

export interface TellResult {
  unit: string;
  /** False if no process drives the run, in which case the agent gets the message after `pawl resume`. */
  delivered: boolean;
  redacted: boolean;
}

/** Stores a message, interrupts the agent, and returns once it has restarted with that message. */
export async function tell(session: Session, id: string, query: string, given: string): Promise<TellResult> {
  if (given.trim() === "") throw new PawlError("USAGE", "The message is empty");
  const found = await findAgent(session, id, query, { mustBeWorking: true });
  const contact = new Contact(new RunFolders(session.runsFolder), found.key.runId, found.unit);
  const text = (await redactorOf(session, id))(given.trim());
  const needed = contact.post(text);
  const result = { unit: found.name, redacted: text !== given.trim() };
  const adapter = await adapterOf(found.engine);
  await waitForFirstReply(session.runsFolder, found, adapter);
  for (let until = performance.now() + RESTART_MS; performance.now() < until; await sleep(POLL_MS)) {
    const target = processOf(session.runsFolder, contact.agentProcess ?? found);
    // This is read after the process is found, so that a process which already has the message is not interrupted.
    if ((contact.agentProcess ?? found).delivered >= needed) return { ...result, delivered: true };
    if (!(await isDriven(session, found))) return { ...result, delivered: false };
    if (!target) continue;
    await interrupt(found, adapter, target);
    until = performance.now() + RESTART_MS;
  }
  throw new PawlError("UNIT_NOT_FOUND", `${found.name} of run ${id} ended before the message reached it`);
}

/** How to open a conversation in its agent's own interface. */
export interface Attachment {
  unit: string;
  argv: string[];
  cwd: string;
  env: Record<string, string>;
}

/** Stops an agent, and keeps the run from continuing its unit for as long as this process lives. */
export async function attach(session: Session, id: string, query: string): Promise<Attachment> {
  const found = await findAgent(session, id, query, { mustBeWorking: false });
  const { name, engine, model, cwd, key, unit } = found;
  const adapter = await adapterOf(engine);
  const refuse = (why: string, hint: string): never => {
    throw new PawlError("ATTACH_REFUSED", `${name} of run ${id} cannot be attached to: ${why}`, { hint });
  };
  const contact = new Contact(new RunFolders(session.runsFolder), key.runId, unit);
  await waitForFirstReply(session.runsFolder, found, adapter);
  const [conversation, target, other] = [
    transcriptOf(session.runsFolder, found, adapter).session ?? found.session,
    processOf(session.runsFolder, found),
    contact.takeover,
  ];
  if (!adapter.interactive) return refuse(`${adapter.title} has no interface to open`, "Use `pawl tell`.");
  if (other && isAlive(other.by)) refuse(`process ${other.by.pid} is attached to it`, "Leave that one first.");
  if (!existsSync(cwd)) refuse(`its folder ${cwd} is gone`, `See its work with: pawl diff ${id}`);
  if (!target && (await isDriven(session, found)))
    refuse("it has ended, and the run is going on", "Let the run stop first.");
  if (conversation === undefined) return refuse("it has not begun a conversation", "Try again in a moment.");
  contact.takeOver({ by: identify(process.pid) as ProcessId, session: conversation });
  if (target) await interrupt(found, adapter, target);
  const argv = [engine.bin, ...adapter.interactive(conversation), ...option("--model", model)];
  return { unit: name, argv, cwd, env: { PAWL_ARTIFACTS: (await listArtifacts(session, id)).path } };
}

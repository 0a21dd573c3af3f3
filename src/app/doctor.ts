import { execFile } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { promisify } from "node:util";
import { messageOf, PawlError } from "../base/errors.ts";
import type { Config, EngineConfig } from "../plan/config.ts";
import type { AgentEngine } from "../plan/plan.ts";
import { AGENTS, BILLED_KEYS, TESTED_VERSIONS } from "../plan/platforms.ts";
import type { Session } from "./session.ts";
import { configPaths, loadConfig } from "./sources/config.ts";
import { isInstalled } from "./sources/files.ts";

export interface Finding {
  name: string;
  ok: boolean;
  detail: string;
  hint?: string;
}

type Verdict = Omit<Finding, "name">;

async function examine(name: string, look: () => Verdict | Promise<Verdict>): Promise<Finding> {
  try {
    return { name, ...(await look()) };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error), hint: error instanceof PawlError ? error.hint : undefined };
  }
}

async function versionOf({ env }: Session, program: string): Promise<Verdict> {
  const { stdout } = await promisify(execFile)(program, ["--version"], { env, timeout: 60_000 });
  return { ok: true, detail: stdout.trim().split("\n")[0] as string };
}

/** For a program that only some workflows need. */
function optional(session: Session, program: string, without: string): Verdict | Promise<Verdict> {
  return isInstalled(program, session.env)
    ? versionOf(session, program)
    : { ok: true, detail: `not on PATH, so ${without}` };
}

async function agentVerdict(session: Session, platform: AgentEngine["platform"], program: string): Promise<Verdict> {
  if (!program.includes("/") && !isInstalled(program, session.env)) {
    return {
      ok: false,
      detail: `${program} is not on PATH`,
      hint: "Install it, or give its path as the engine's bin.",
    };
  }
  // An ACP agent has no option that is sure to give its version, and nothing else may be run for it.
  if (platform === "acp") {
    if (program.includes("/")) accessSync(program, constants.X_OK);
    return { ok: true, detail: `${program}, through the Agent Client Protocol (not run)` };
  }
  const { detail } = await versionOf(session, program);
  const version = /\d+\.\d+\.\d+\S*/.exec(detail)?.[0] ?? detail;
  const tested = TESTED_VERSIONS[platform];
  const key = BILLED_KEYS[platform]?.find((variable) => session.env[variable]);
  const billing = key ? `; it bills the key in ${key}, not its own log-in` : "";
  return { ok: true, detail: `${version} (${version === tested ? "tested" : `not tested; ${tested} was`})${billing}` };
}

/** The agents that need no configuration. */
function agentFindings(session: Session, engines: Config["engines"]): Promise<Finding>[] {
  const found = AGENTS.filter((agent) => !Object.hasOwn(engines, agent) && isInstalled(agent, session.env));
  if (found.length > 0 || Object.keys(engines).length > 0)
    return found.map((agent) => examine(agent, () => agentVerdict(session, agent, agent)));
  const detail = `none of ${AGENTS.join(", ")} is on PATH, so prompts need a configured engine`;
  return [examine("agents", () => ({ ok: true, detail }))];
}

function engineVerdict(session: Session, engine: EngineConfig): Verdict | Promise<Verdict> {
  if (engine.kind === "agent") return agentVerdict(session, engine.platform, engine.bin ?? engine.platform);
  const variable = engine.apiKey?.replace(/[${}]/g, "");
  const where = engine.endpoint ?? `the ${engine.provider} API`;
  if (variable === undefined || session.env[variable]) return { ok: true, detail: `${where} (not called)` };
  return { ok: false, detail: `its key is to be in ${variable}, which is not set`, hint: `Export ${variable}.` };
}

/** Looks at the machine. It calls no model. */
export async function doctor(session: Session): Promise<Finding[]> {
  let engines: Config["engines"] = {};
  const findings = [
    { name: "node", ok: true, detail: `${process.version} on ${process.platform}` },
    await examine("database", async () => {
      await session.kernel.find("", 1);
      return { ok: true, detail: session.database };
    }),
    await examine("configuration", () => {
      engines = loadConfig(session).engines;
      return { ok: true, detail: configPaths(session).join(", ") || "none, and none is needed" };
    }),
    await examine("git", () => optional(session, "git", "judges see no diff")),
  ];
  const configured = Object.entries(engines).map(([name, engine]) =>
    examine(`engine ${name}`, () => engineVerdict(session, engine)),
  );
  return [...findings, ...(await Promise.all([...agentFindings(session, engines), ...configured]))];
}

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf, PawlError } from "../base/errors.ts";
import type { Config, EngineConfig } from "../plan/config.ts";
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
  const { stdout } = await promisify(execFile)(program, ["--version"], { env, timeout: 15_000 });
  return { ok: true, detail: stdout.trim().split("\n")[0] as string };
}

/** For a program that only some workflows need. */
function optional(session: Session, program: string, without: string): Verdict | Promise<Verdict> {
  return isInstalled(program, session.env)
    ? versionOf(session, program)
    : { ok: true, detail: `not on PATH, so ${without}` };
}

function engineVerdict(session: Session, engine: EngineConfig): Verdict | Promise<Verdict> {
  if (engine.kind === "agent") {
    if (engine.platform === "claude") return versionOf(session, engine.bin ?? engine.platform);
    return { ok: false, detail: `this version of Pawl cannot run ${engine.platform}` };
  }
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
  if (!Object.hasOwn(engines, "claude"))
    findings.push(await examine("claude", () => optional(session, "claude", "prompts need a configured engine")));
  for (const [name, engine] of Object.entries(engines))
    findings.push(await examine(`engine ${name}`, () => engineVerdict(session, engine)));
  return findings;
}

import { execFile } from "node:child_process";
import { accessSync, constants, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf, PawlError } from "../base/errors.ts";
import { loadLibcSpawn } from "../base/platform/spawn.ts";
import { openSqlite } from "../base/sqlite.ts";
import { isEnabled, MODEL } from "../library/embeddings/model.ts";
import { rootsOf } from "../library/operations/roots.ts";
import type { Config, EngineConfig } from "../plan/config.ts";
import type { AgentEngine } from "../plan/plan.ts";
import { AGENTS, TRAITS } from "../plan/platforms.ts";
import { configPaths, loadConfig } from "../project/config.ts";
import { isInstalled } from "../project/files.ts";
import { lackOfSandbox } from "../sandbox/availability.ts";
import type { Session } from "./session.ts";

export interface Finding {
  name: string;
  ok: boolean;
  /** True if something that only some workflows need is missing. That does not count as a failure. */
  absent?: true;
  detail: string;
  hint?: string;
}

type CheckResult = Omit<Finding, "name">;

/** This is about the space that a new database and a short run take. */
const PROBE_BYTES = 256 * 1024;

async function runCheck(name: string, check: () => CheckResult | Promise<CheckResult>): Promise<Finding> {
  try {
    return { name, ...(await check()) };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error), hint: error instanceof PawlError ? error.hint : undefined };
  }
}

async function versionOf({ env }: Session, program: string): Promise<CheckResult> {
  const { stdout } = await promisify(execFile)(program, ["--version"], { env, timeout: 60_000 });
  return { ok: true, detail: stdout.trim().split("\n")[0] as string };
}

/** Checks a program that only some workflows need. */
function optional(session: Session, program: string, without: string): CheckResult | Promise<CheckResult> {
  return isInstalled(program, session.env)
    ? versionOf(session, program)
    : { ok: true, absent: true, detail: `not on PATH, so ${without}` };
}

async function checkAgent(session: Session, platform: AgentEngine["platform"], program: string): Promise<CheckResult> {
  if (!program.includes("/") && !isInstalled(program, session.env)) {
    return {
      ok: false,
      detail: `${program} is not on PATH`,
      hint: "Install it, or give its path as the engine's bin.",
    };
  }
  // An ACP agent has no standard option for its version, so it is not run at all.
  if (platform === "acp") {
    if (program.includes("/")) accessSync(program, constants.X_OK);
    return { ok: true, detail: `${program}, through the Agent Client Protocol (not run)` };
  }
  const { detail } = await versionOf(session, program);
  const version = /\d+\.\d+\.\d+\S*/.exec(detail)?.[0] ?? detail;
  const { testedVersion: tested, billedKeys } = TRAITS[platform];
  const key = billedKeys?.find((variable) => session.env[variable]);
  const billing = key ? `; it bills the key in ${key}, not its own log-in` : "";
  const testing = version === tested ? "tested" : `not tested${tested ? `; ${tested} was` : ""}`;
  return { ok: true, detail: `${version} (${testing})${billing}` };
}

/** Checks the agents that need no configuration. */
function agentFindings(session: Session, engines: Config["engines"]): Promise<Finding>[] {
  const found = AGENTS.filter((agent) => !Object.hasOwn(engines, agent) && isInstalled(agent, session.env));
  if (found.length > 0 || Object.keys(engines).length > 0)
    return found.map((agent) => runCheck(agent, () => checkAgent(session, agent, agent)));
  const detail = `none of ${AGENTS.join(", ")} is on PATH, so prompts need a configured engine`;
  return [runCheck("agents", () => ({ ok: true, absent: true, detail }))];
}

function checkEngine(session: Session, engine: EngineConfig): CheckResult | Promise<CheckResult> {
  if (engine.kind === "plugin") {
    accessSync(engine.module, constants.R_OK);
    return { ok: true, detail: `${engine.module} (not loaded)` };
  }
  if (engine.kind === "agent") return checkAgent(session, engine.platform, engine.bin ?? engine.platform);
  const variable = engine.apiKey?.replace(/[${}]/g, "");
  const where = engine.endpoint ?? `the ${engine.provider} API`;
  if (variable === undefined || session.env[variable]) return { ok: true, detail: `${where} (not called)` };
  return { ok: false, detail: `its key is read from ${variable}, which is not set`, hint: `Export ${variable}.` };
}

function checkSandbox({ env }: Session): CheckResult {
  const lack = lackOfSandbox(env);
  if (!lack) return { ok: true, detail: process.platform === "linux" ? "bubblewrap starts" : "Seatbelt starts" };
  return { ok: true, absent: true, detail: `${lack.why}, so agents may run only listed commands`, hint: lack.fix };
}

/** Commands also work without koffi, so its absence is not a failure. */
function checkKoffi(): CheckResult {
  try {
    loadLibcSpawn();
    return { ok: true, detail: "commands start through posix_spawn" };
  } catch (error) {
    const [why] = messageOf(error).split("\n");
    return {
      ok: true,
      absent: true,
      detail: `missing (${why}), so commands start more slowly, and \`echo > /dev/stderr\` fails in them`,
      hint: "Install Pawl again with its optional packages: npm install --include=optional",
    };
  }
}

/** Writes a test file, since only a write detects a full disk, a quota and a read-only mount alike. */
function checkFolder(folder: string): CheckResult {
  const probe = join(folder, `doctor.${process.pid}`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(probe, Buffer.alloc(PROBE_BYTES));
    return { ok: true, detail: folder };
  } catch (error) {
    const hint = "Make room on its disk, and make it writable.";
    return { ok: false, detail: `${folder} cannot be written: ${messageOf(error)}`, hint };
  } finally {
    if (existsSync(probe)) rmSync(probe);
  }
}

/** Checks the whole database, since other commands notice damage only in the pages that they read. */
async function checkDatabase({ kernel, database, isShared }: Session): Promise<CheckResult> {
  await kernel.ready();
  if (isShared) return { ok: true, detail: database };
  const handle = openSqlite(database, { keepsJournalMode: true });
  try {
    const [row] = handle.prepare("PRAGMA integrity_check(1)").all() as [{ integrity_check: string }];
    if (row.integrity_check === "ok") return { ok: true, detail: database };
    return { ok: false, detail: `${database} is damaged`, hint: "Restore it from a backup." };
  } finally {
    handle.close();
  }
}

/** Lists the paused engines. A pause is not a failure, and `checkDatabase` reports a database that cannot be read. */
async function pauseFindings({ kernel }: Session): Promise<Finding[]> {
  const pauses = await kernel.pauses();
  return pauses
    .filter(({ reason }) => reason !== "")
    .map(({ until, reason }) => ({
      name: "paused",
      ok: true,
      detail: `until ${new Date(until).toISOString()}: ${reason}`,
      hint: "A new run, or `pawl resume`, asks again at once.",
    }));
}

async function embeddingFindings(session: Session): Promise<Finding[]> {
  const places = rootsOf(session);
  if (!isEnabled(places)) return [];
  const fault = (await import("../library/operations/embeddings.ts")).modelErrorOf(places);
  return [{ name: "embeddings", ok: !fault, detail: fault?.message ?? MODEL.name, hint: fault?.hint }];
}

/** Checks this machine's set-up, without calling any model. */
export async function doctor(session: Session): Promise<Finding[]> {
  let engines: Config["engines"] = {};
  const findings = [
    { name: "node", ok: true, detail: `${process.version} on ${process.platform}` },
    await runCheck("state folder", () => checkFolder(session.stateFolder)),
    await runCheck("database", () => checkDatabase(session)),
    await runCheck("configuration", () => {
      engines = loadConfig(session).engines;
      return { ok: true, detail: configPaths(session).join(", ") || "none, and none is needed" };
    }),
    await runCheck("git", () => optional(session, "git", "judges see no diff")),
    await runCheck("sandbox", () => checkSandbox(session)),
    ...(await embeddingFindings(session)),
    ...(process.platform === "linux" ? [await runCheck("koffi", checkKoffi)] : []),
  ];
  const configured = Object.entries(engines).map(([name, engine]) =>
    runCheck(`engine ${name}`, () => checkEngine(session, engine)),
  );
  const ofEngines = await Promise.all([...agentFindings(session, engines), ...configured]);
  return [...findings, ...ofEngines, ...(await pauseFindings(session).catch(() => []))];
}

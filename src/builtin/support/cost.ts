import { exec } from "./step.ts";

/** Returns a closing line that names the run and what it has used so far. */
export function costLine(): string {
  const { PAWL_BIN = "", PAWL_RUN_ID = "" } = process.env;
  const { status, stdout } = exec(process.execPath, [PAWL_BIN, "status", PAWL_RUN_ID, "--json"]);
  const made = `Made by Pawl, in run \`${PAWL_RUN_ID}\`.`;
  if (status !== 0) return `${made} Its cost could not be read.`;
  const { tokens, costUsd } = JSON.parse(stdout).usage as { tokens: number; costUsd: number | null };
  const cost = costUsd === null ? "at a cost that the agent did not report" : `which cost $${costUsd.toFixed(2)}`;
  return `${made} It used ${tokens.toLocaleString("en")} tokens, ${cost}.`;
}

import { symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { ModelRequest, Reply, Script } from "../support/model-server.ts";
import { sandbox } from "../support/pawl.ts";
import { serve } from "../units/engines/harness.ts";

// Taken from the platform's own package, which needs no install script. `npm run test:agents` installs it.
const CLAUDE = createRequire(import.meta.url).resolve(
  `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
);

/** A sandbox with the pinned Claude Code on its PATH, talking to a scripted model. */
export async function claudeSandbox(script: Script | Reply[], files: Record<string, string> = {}) {
  const server = await serve(script);
  const box = sandbox(files);
  symlinkSync(CLAUDE, join(box.bin, "claude"));
  Object.assign(box.env, {
    ANTHROPIC_BASE_URL: server.url,
    ANTHROPIC_API_KEY: "made-up",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_TMPDIR: box.root,
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
  });
  return { box, server };
}

export const write = (file_path: string, content = "written") => ({ name: "Write", input: { file_path, content } });
export const bash = (command: string) => ({ name: "Bash", input: { command } });
export const verdict = (input: object) => ({ name: "StructuredOutput", input });
export const calls = (...toolCalls: { name: string; input: object }[]) => ({ toolCalls });
export const isJudge = ({ tools }: ModelRequest) => tools.includes("StructuredOutput");

import { messageOf } from "../../base/errors.ts";
import { plainShellScript, propagateFailures } from "../../base/pipelines.ts";
import type { Command } from "../plan.ts";
import type { Location } from "../source.ts";
import type { CommandSource, UnitSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import { checkArgument } from "./values.ts";

type Shell = NonNullable<UnitSource["shell"]>;

const STRICT_POWERSHELL = "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true\n";
const INTERPRETERS: Record<string, string[]> = {
  sh: ["sh"],
  bash: ["bash"],
  js: ["node"],
  mjs: ["node"],
  cjs: ["node"],
  ts: ["node"],
  py: ["python3"],
  rb: ["ruby"],
  pl: ["perl"],
  ps1: ["pwsh", "-NoProfile", "-NonInteractive", "-File"],
};

/** Wraps a script in its shell, with the options that stop it at the first failing command. */
function wrap(script: string, shell: Shell): string[] {
  if (shell === "pwsh") return [shell, "-NoProfile", "-NonInteractive", "-Command", STRICT_POWERSHELL + script];
  return [shell, "-e", ...(shell === "bash" || shell === "zsh" ? ["-o", "pipefail"] : []), "-c", script];
}

function checkPipelines(argv: string[], at: Location): string[] {
  try {
    propagateFailures(plainShellScript(argv) ?? "");
  } catch (error) {
    const fix = "Write $(…) in place of backticks, or set `shell: bash`, which fails on any part of a pipeline.";
    at.error(
      `pipes into tee, tail or cat, and Pawl cannot keep that from hiding a failure, since ${messageOf(error)}`,
      fix,
    );
  }
  return argv;
}

export function isShellString(command: unknown): boolean {
  return command !== undefined && typeof command !== "object";
}

export function readArgv(command: CommandSource, at: Location, shell: Shell = "sh"): string[] {
  const argv = Array.isArray(command)
    ? command.map((argument, index) => checkArgument(at.in(index).text(argument), at.in(index)))
    : [checkArgument(at.text(command), at)];
  const first = argv[0] ?? "";
  if (first.trim() === "" && !at.hasShapeErrors) at.error("is an empty command", "Write the command to run.");
  if (!Array.isArray(command)) return checkPipelines(wrap(first, shell), at);
  if (/^[^/]*\s/.test(first)) {
    at.warn(`runs a program named ${quote(first)}`, "Put commas between the arguments, or quote it all for a shell.");
  }
  return argv;
}

/** Builds the command for a script file from its `#!` line, or else from its extension. */
export function scriptCommand(name: string, source: string, at: Location): Command {
  const text = source.replaceAll("\r\n", "\n");
  const shebang = /^#![ \t]*(\S.*)/.exec(text)?.[1];
  const extension = /\.(\w+)$/.exec(name)?.[1] ?? "";
  const argv =
    shebang?.trim().split(/\s+/) ?? (Object.hasOwn(INTERPRETERS, extension) ? INTERPRETERS[extension] : undefined);
  if (!argv) at.error(`names ${quote(name)}, and Pawl cannot tell how to run it`, "Start the script with a #! line.");
  return { argv: argv ?? [], script: { name, text } };
}

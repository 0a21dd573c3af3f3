import { messageOf, PawlError } from "../base/errors.ts";
import { createApp } from "../runs/index.ts";
import { Channel } from "./channel.ts";
import { type Context, EXIT, printJson } from "./context.ts";
import { SUPERVISOR_PATH } from "./install.ts";
import { dispatch } from "./program.ts";
import { refusalLines } from "./render/errors.ts";
import { block } from "./text.ts";

type Streams = Pick<Context, "json" | "out" | "err">;

type Stdio = Record<"stdout" | "stderr", NodeJS.WriteStream>;

/** Runs one command line, and resolves to its exit code once all output has been written. */
export async function cli(argv: string[], { stdout, stderr }: Stdio = process): Promise<number> {
  const streams: Streams = {
    // The flag is read before parsing, so that a command line which cannot be parsed is still answered in JSON.
    json: argv.slice(0, argv.includes("--") ? argv.indexOf("--") : undefined).includes("--json"),
    out: new Channel(stdout, process.env),
    err: new Channel(stderr, process.env),
  };
  let code = await execute(argv, streams).catch((error) => refuse(streams, error));
  await streams.out.flushed();
  const { fault, repeat } = streams.out;
  if (fault) {
    const hint = `Make room, or send it elsewhere.${repeat ? ` Nothing need run again. Print it with: ${repeat}` : ""}`;
    code = refuse(streams, new PawlError("OUTPUT_FAILED", `Could not write to stdout: ${fault.message}`, { hint }));
  }
  await streams.err.flushed();
  return code;
}

async function execute(argv: string[], streams: Streams): Promise<number> {
  const cwd = process.cwd();
  const app = createApp({ cwd, env: process.env, supervisor: SUPERVISOR_PATH });
  try {
    return await dispatch(argv, { app, cwd, ...streams });
  } finally {
    await app.close();
  }
}

function refuse(streams: Streams, thrown: unknown): number {
  const error = explain(thrown);
  const { code, message, hint = null, problems } = error;
  if (streams.json && !streams.out.used) printJson(streams, { error: { code, message, hint, problems } });
  else streams.err.print(refusalLines(error));
  if (process.env.PAWL_DEBUG && thrown instanceof Error) streams.err.print(block(thrown.stack ?? ""));
  return code === "INTERNAL" ? EXIT.failed : EXIT.refused;
}

function explain(thrown: unknown): PawlError {
  if (thrown instanceof PawlError) return thrown;
  if (thrown instanceof Error && "syscall" in thrown) {
    if (thrown.syscall === "uv_cwd") {
      return new PawlError(
        "FOLDER_MISSING",
        "The current folder no longer exists. If it was a unit's worktree, it was removed when the unit ended",
        {
          hint: "Change to your project's folder, and run the command again.",
        },
      );
    }
    return new PawlError("SYSTEM_ERROR", thrown.message, { hint: "Check this machine with: pawl doctor" });
  }
  return new PawlError("INTERNAL", messageOf(thrown), { hint: "Run it again with PAWL_DEBUG=1 to see where." });
}

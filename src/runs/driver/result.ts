import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { readAtMost } from "../../base/streams.ts";
import { resultTooLarge } from "../../engines/result.ts";
import { MAX_RESULT_BYTES } from "../../plan/limits.ts";

/** Reads a result from a path or a stream, and stops at the size limit. */
export async function readResult(cwd: string, source: string | AsyncIterable<Buffer>): Promise<string> {
  try {
    const stream = typeof source === "string" ? createReadStream(resolve(cwd, source)) : source;
    const bytes = await readAtMost(stream, MAX_RESULT_BYTES, () => new Error(resultTooLarge().message));
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    const what = typeof source === "string" ? source : "Stdin";
    throw new PawlError("REPORT_INVALID", `${what} cannot be read as a result: ${messageOf(error)}`);
  }
}

import type { Kernel, Run, RunFilter } from "../../kernel/index.ts";

/** The top-level runs that were made at or after a time, newest first, a page at a time. */
export async function* rootsSince(kernel: Kernel, since: number, limit: number): AsyncGenerator<Run[]> {
  for (let before: RunFilter["before"], more = true; more; ) {
    const page = (await kernel.list({ before, limit })).filter(({ createdAt }) => createdAt >= since);
    yield page;
    before = page.at(-1);
    more = page.length === limit;
  }
}

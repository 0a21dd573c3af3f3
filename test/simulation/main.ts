// The bundle's entry. It plays the seeds that scripts/simulate.mjs sends it, and answers for each.
import { sha256 } from "../../src/base/json.ts";
import { simulate } from "./simulate.ts";
import { takeOver } from "./world.ts";

takeOver();

process.on("message", async ({ seed, withTrace }) => {
  // Making stacks takes much of the time, and only a reader needs them.
  Error.stackTraceLimit = withTrace ? 10 : 0;
  const { trace, ...verdict } = await simulate(seed).catch((error) => ({
    violation: { rule: "no stray error", message: String(error.stack) },
    counts: {},
    trace: [],
  }));
  const text = trace.join("\n");
  process.send?.({ ...verdict, seed, digest: sha256(text), trace: withTrace ? text : undefined });
});

import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { actions } from "../workflows.mjs";

const taskQueue = "bench";
/** In the benchmark's folder. A deployment bundles its workflows ahead, so a process that recovers does not. */
const BUNDLE = "temporal-bundle.js";

export async function connect(addresses, _bodies, on) {
  const { address } = JSON.parse(addresses);
  const logger = new DefaultLogger("ERROR");
  Runtime.install({ logger });
  const workflowsPath = join(import.meta.dirname, "temporal-workflows.mjs");
  if (!existsSync(BUNDLE)) writeFileSync(BUNDLE, (await bundleWorkflowCode({ workflowsPath, logger })).code);
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue,
    workflowBundle: { codePath: BUNDLE },
    activities: actions(on),
    sinks: { progress: { listening: { fn: () => on.listening?.() } } },
  });
  const { workflow } = new Client({ connection: await Connection.connect({ address }) });
  // Its worker holds a long poll open, and is handed each task at once.
  worker.run();
  const output = (id) => workflow.getHandle(id).result();
  return {
    startsDirectly: true,
    repeats: 5,
    serve() {},
    start: async (name, input) =>
      (await workflow.start("run", { taskQueue, workflowId: randomUUID(), args: [name, input] })).workflowId,
    finish: (ids) => Promise.all(ids.map(output)),
    output,
    send: (id, signal, data) =>
      workflow
        .getHandle(id)
        .signal(signal, data)
        .then(() => true),
  };
}

import { setImmediate as nextTurn } from "node:timers/promises";
import { defineWorkflow, OpenWorkflow } from "openworkflow";

async function backendFor(database) {
  if (database.startsWith("postgres:"))
    return (await import("openworkflow/postgres")).BackendPostgres.connect(database);
  return (await import("openworkflow/sqlite")).BackendSqlite.connect(database);
}

export async function connect(database, bodies) {
  const backend = await backendFor(database);
  const client = new OpenWorkflow({ backend });
  const apiOf = (step) => ({
    step: (name, work) => step.run({ name }, work),
    receive: async (signal) => (await step.waitForSignal({ signal })).data,
    child: (name, input) => step.runWorkflow(specs[name], input),
  });

  // Its own `result` polls once a second. This learns that a body has returned, and only then asks the database.
  const returns = new Map();
  const returnOf = (id) => returns.get(id) ?? returns.set(id, Promise.withResolvers()).get(id);
  const specs = {};
  for (const [name, body] of Object.entries(bodies)) {
    const { spec, fn } = defineWorkflow({ name }, async ({ step, input, run }) => {
      const output = await body(apiOf(step), input);
      returnOf(run.id).resolve();
      return output;
    });
    client.implementWorkflow(spec, fn);
    specs[name] = spec;
  }

  const read = (workflowRunId) => backend.getWorkflowRun({ workflowRunId });
  return {
    // Its short works take as long as its polls, however warm it is.
    repeats: 3,
    serve: (concurrency) => client.newWorker({ concurrency }).start(),
    start: async (name, input) => (await client.runWorkflow(specs[name], input)).workflowRun.id,
    async finish(ids) {
      await Promise.all(ids.map((id) => returnOf(id).promise));
      while ((await backend.countWorkflowRuns()).running > 0) await nextTurn();
    },
    async finishOne(id) {
      await returnOf(id).promise;
      returns.delete(id);
      while ((await read(id)).status === "running") await nextTurn();
    },
    async output(id) {
      const { status, output } = await read(id);
      if (status !== "completed") throw new Error(`The run is ${status}`);
      return output;
    },
    send: async (_id, signal, data) => (await client.sendSignal({ signal, data })).workflowRunIds.length > 0,
  };
}

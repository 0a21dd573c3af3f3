import { DBOS } from "@dbos-inc/dbos-sdk";

export async function connect(database, bodies) {
  const api = {
    step: (name, work) => DBOS.runStep(async () => work(), { name }),
    receive: (signal) => DBOS.recv(signal),
    child: (name, input) => known[name].call(undefined, input),
  };
  const define = ([name, body]) => [name, DBOS.registerWorkflow(async (input) => body(api, input), { name })];
  const known = Object.fromEntries(Object.entries(bodies).map(define));
  DBOS.setConfig({
    name: "bench",
    applicationVersion: "1",
    systemDatabaseUrl: database,
    runAdminServer: false,
    enableOTLP: false,
    logLevel: "error",
  });
  await DBOS.launch();

  // The handle of a run that was started here gives its result with no poll.
  const handles = new Map();
  const handleOf = (id) => handles.get(id) ?? DBOS.retrieveWorkflow(id);
  return {
    // Its queues poll, so its runs are started directly, which is its faster way.
    startsDirectly: true,
    serve() {},
    async start(name, input) {
      const handle = await DBOS.startWorkflow(known[name])(input);
      handles.set(handle.workflowID, handle);
      return handle.workflowID;
    },
    finish: (ids) => Promise.all(ids.map((id) => handleOf(id).getResult())),
    output: (id) => DBOS.retrieveWorkflow(id).getResult(),
    send: (id, signal, data) => DBOS.send(id, data, signal).then(() => true),
  };
}

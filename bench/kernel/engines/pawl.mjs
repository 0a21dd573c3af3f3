import { defineWorkflow, open } from "../../../dist/lib/index.js";

export async function connect(database, bodies) {
  const apiOf = (step) => ({
    step: (name, work) => step.run({ name }, work),
    receive: async (signal) => (await step.waitForSignal({ signal })).data,
    child: (name, input) => step.runWorkflow(known[name], input),
  });
  const define = ([name, body]) => [name, defineWorkflow({ name }, ({ step, input }) => body(apiOf(step), input))];
  const known = Object.fromEntries(Object.entries(bodies).map(define));
  const pawl = await open({ database, workflows: Object.values(known) });
  const handles = new Map();
  return {
    serve: (concurrency) => pawl.worker({ concurrency }),
    async start(name, input) {
      const handle = await pawl.start(known[name], input);
      handles.set(handle.id, handle);
      return handle.id;
    },
    finish: (ids) => Promise.all(ids.map((id) => (handles.get(id) ?? pawl.get(id)).result())),
    output: (id) => pawl.get(id).result(),
    send: (id, signal, data) => pawl.signal(id, signal, data).then(() => true),
  };
}

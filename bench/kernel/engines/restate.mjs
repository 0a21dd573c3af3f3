import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http2";
import * as restate from "@restatedev/restate-sdk";
import { connect as connectIngress } from "@restatedev/restate-sdk-clients";

/** Enough keys to reach each of the server's partitions, which take some seconds to elect their leaders. */
const PROBES = 200;

export async function connect(addresses, bodies) {
  const { ingress, admin, servicePort } = JSON.parse(addresses);
  const apiOf = (context) => ({
    step: (name, work) => context.run(name, work),
    all: (steps) => restate.RestatePromise.all(steps),
    receive: (signal) => context.promise(signal).get(),
    child: (name, input) => context.workflowClient({ name }, context.rand.uuidv4()).run(input),
  });
  const signal = (context, { name, data }) => context.promise(name).resolve(data);
  const services = Object.entries({ ...bodies, probe: async () => null }).map(([name, body]) =>
    restate.workflow({ name, handlers: { run: (context, input) => body(apiOf(context), input), signal } }),
  );
  const handler = restate.createEndpointHandler({ services, logger() {} });
  await once(createServer(handler).listen(servicePort, "127.0.0.1"), "listening");

  const client = connectIngress({ url: ingress });
  // An id is a workflow's name and its key.
  const runOf = (id) => client.workflowClient({ name: id.split(" ")[0] }, id);
  const engine = {
    // The server calls the service as soon as a run is stored.
    startsDirectly: true,
    serve() {},
    async start(name, input) {
      const id = `${name} ${randomUUID()}`;
      await runOf(id).workflowSubmit(input);
      return id;
    },
    finish: (ids) => Promise.all(ids.map(engine.output)),
    output: (id) => runOf(id).workflowAttach(),
    send: (id, name, data) =>
      runOf(id)
        .signal({ name, data })
        .then(() => true),
  };

  // A process that recovers from a crash is registered already.
  const { deployments } = await (await fetch(`${admin}/deployments`)).json();
  if (deployments.length > 0) return engine;
  const body = JSON.stringify({ uri: `http://127.0.0.1:${servicePort}` });
  const registered = await fetch(`${admin}/deployments`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body,
  });
  if (!registered.ok) throw new Error(`Restate refused the service: ${await registered.text()}`);
  await engine.finish(await Promise.all(Array.from({ length: PROBES }, () => engine.start("probe", null))));
  return engine;
}

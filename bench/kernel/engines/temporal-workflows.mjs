// Runs in Temporal's sandbox.
import { condition, defineSignal, executeChild, proxyActivities, proxySinks, setHandler } from "@temporalio/workflow";
import { workflows } from "../workflows.mjs";

// A local activity would be faster, but its result is not stored before the next one starts. The timeout has no default,
// and is what a crash is noticed by. It is as long as OpenWorkflow's lease.
const activities = proxyActivities({ startToCloseTimeout: "30s" });
const { progress } = proxySinks();
const bodies = workflows({ listening: () => progress.listening() });

const api = {
  activity: (action, input) => activities[action](input),
  async receive(signal) {
    let data;
    setHandler(defineSignal(signal), (given) => {
      data = given;
    });
    await condition(() => data !== undefined);
    return data;
  },
  child: (name, input) => executeChild("run", { args: [name, input] }),
};

export function run(name, input) {
  return bodies[name](api, input);
}

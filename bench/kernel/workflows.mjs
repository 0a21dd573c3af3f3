// The workflows, written once. `api` is what each engine's file makes of its own steps, signals and children.
// This imports nothing, since it is also bundled for Temporal's sandbox.

/** What the steps do. `on` lets a work see how far a workflow has come, without asking the database. */
export function actions(on) {
  return { count: (index) => ({ index }), pid: () => process.pid, second: () => on.second() };
}

export function workflows(on) {
  const own = actions(on);
  /** Temporal cannot be given a function, and is given its name. */
  const step = (api, name, action, input) =>
    api.activity ? api.activity(action, input) : api.step(name, () => own[action](input));

  async function chain(api, length) {
    let sum = 0;
    for (let index = 0; index < length; index++) sum += (await step(api, `step-${index}`, "count", index)).index;
    return sum;
  }
  return {
    chain,
    async fan(api, length) {
      const steps = Array.from({ length }, (_, index) => step(api, `step-${index}`, "count", index));
      const results = await (api.all?.(steps) ?? Promise.all(steps));
      return results.reduce((sum, { index }) => sum + index, 0);
    },
    listen(api, signal) {
      on.listening?.();
      return api.receive(signal);
    },
    async nest(api, depth) {
      return depth === 0 ? chain(api, 1) : (await api.child("nest", depth - 1)) + 1;
    },
    async survive(api) {
      const first = await step(api, "first", "pid");
      return [first, await step(api, "second", "second")];
    },
  };
}
